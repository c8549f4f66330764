package cudadriver

import "context"

// ForgetBatches makes a device copy as it does under an older driver.
func (d *Device) ForgetBatches() {
	d.batches = nil
}

// Queries returns what the driver and nvidia-smi tell of a device without its context.
func (d *Device) Queries() (capability int, used int64) {
	capability, _ = d.api.attribute(d.ordinal, capabilityMajor)
	return capability, usedMemory(context.Background())[busID(d.api, d.ordinal)]
}
