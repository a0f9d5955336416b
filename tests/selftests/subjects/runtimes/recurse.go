// SPDX-License-Identifier: GPL-2.0-or-later
// Twice: stops itself, then calls getppid from 20 frames down. It has frame pointers and no CFI.
package main

import (
	"runtime"
	"syscall"
)

func init() {
	runtime.LockOSThread()
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		return syscall.Getppid()
	}
	return descend(depth-1) + 1
}

func main() {
	for round := 0; round < 2; round++ {
		syscall.Tgkill(syscall.Getpid(), syscall.Gettid(), syscall.SIGSTOP)
		descend(20)
	}
}
