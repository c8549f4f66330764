package cudadriver

// ForgetBatches makes a device copy as it does under an older driver.
func (d *Device) ForgetBatches() {
	d.batches = nil
}
