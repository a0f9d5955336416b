// SPDX-License-Identifier: GPL-2.0-or-later

package main

/*
#cgo CFLAGS: -O2 -fomit-frame-pointer
void c_outer(long turns, int call_back);
void catch_steps_again(void);
*/
import "C"

import (
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"
)

var callbackDepth = 0

func init() {
	works["c"] = func() { C.c_outer(1<<18, 0) }
	works["callback"] = callBackOnNewStack
	programs["steps"] = steps
	if os.Args[1] == "steps" {
		runtime.LockOSThread()
	}
}

// A new goroutine's stack is small, so the callback moves it while C is below.
func callBackOnNewStack() {
	callbackDepth = 60
	done := make(chan bool)
	go func() {
		callC()
		done <- true
	}()
	<-done
}

//go:noinline
func callC() { C.c_outer(1<<18, 1) }

//export callback
func callback(turns C.long) {
	descend(callbackDepth)
	sum(int(turns))
}

// For steps_test. Its record of the calls would not survive a move of the stack.
func steps() {
	debug.SetGCPercent(-1)
	descend(2000)
	C.catch_steps_again()
	for pass := 0; pass < 2; pass++ {
		words := map[int]string{}
		for i := 0; i < 10; i++ {
			words[i] = time.Now().Format(time.RFC3339Nano)
			C.c_outer(10, C.int(i%2))
			copy(to, from[:i*100])
			descend(i)
			kept[i] = make([]*int, 5000)
		}
		runtime.Gosched()
		syscall.Getppid()
	}
}
