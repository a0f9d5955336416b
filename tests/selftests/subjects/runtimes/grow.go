// SPDX-License-Identifier: GPL-2.0-or-later

// Between its markers the stack grows several times, so most steps are below runtime.morestack.
package main

import (
	"runtime"
	"runtime/debug"
	"syscall"
)

func init() { runtime.LockOSThread() }

//go:noinline
func descend(depth int) byte {
	var room [1024]byte
	room[depth] = 1
	if depth > 0 {
		return descend(depth-1) + room[depth/2]
	}
	return 0
}

func main() {
	debug.SetGCPercent(-1)
	syscall.Getppid()
	descend(40)
	syscall.Getppid()
}
