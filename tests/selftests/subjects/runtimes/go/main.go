// SPDX-License-Identifier: GPL-2.0-or-later

// main calls outer, which for a second calls the work that the argument names.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"time"
)

var from, to = make([]byte, 1<<18), make([]byte, 1<<18)
var kept [1 << 12][]*int

var works = map[string]func(){
	"leaf":    copyMemory,
	"clock":   readClock,
	"collect": makeGarbage,
	"signals": func() { sum(1 << 18) },
}

// These run once, in place of outer.
var programs = map[string]func(){}

//go:noinline
func copyMemory() { copy(to, from) }

//go:noinline
func readClock() {
	for i := 0; i < 100; i++ {
		time.Now()
	}
}

//go:noinline
func makeGarbage() {
	for i := range kept {
		kept[i] = make([]*int, i%200)
	}
}

// It has no frame and makes no call, so only a signal can preempt it.
//
//go:noinline
func sum(count int) (total int) {
	for i := 0; i < count; i++ {
		total += i
	}
	return
}

//go:noinline
func descend(depth int) int {
	var frame [32]int
	if depth == 0 {
		return sum(20)
	}
	frame[depth%32] = descend(depth - 1)
	return frame[1]
}

//go:noinline
func outer(work func()) {
	for end := time.Now().Add(time.Second); time.Now().Before(end); {
		work()
	}
}

// Go's own profiler and its collector both send signals.
func causeSignals() {
	output, _ := os.Create(os.DevNull)
	pprof.StartCPUProfile(output)
	go func() {
		for {
			runtime.GC()
		}
	}()
}

func main() {
	if program := programs[os.Args[1]]; program != nil {
		program()
		return
	}
	if os.Args[1] == "signals" {
		causeSignals()
	}
	outer(works[os.Args[1]])
}
