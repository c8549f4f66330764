package main

import "os"

// shortenCUDAStart asks the driver for fewer work queues for copies, each of which takes milliseconds to
// make and to release. Only the environment can, so this is for the program to do and not for a library.
func shortenCUDAStart() {
	const name = "CUDA_DEVICE_MAX_COPY_CONNECTIONS"
	if os.Getenv(name) == "" {
		_ = os.Setenv(name, "1") // fails only for a malformed name
	}
}
