// Built with tenths.go, it makes the program a dynamic one whose threads come from libc. Before
// main, it needs the runtime's own SIGURG: nothing else lets a collection stop a loop with no calls.
package main

// static int answer(void) { return 42; }
import "C"

import (
	"runtime"
	"sync/atomic"
)

func init() {
	var stage int32
	go func() {
		atomic.StoreInt32(&stage, 1)
		for atomic.LoadInt32(&stage) == 1 {
		}
	}()
	for atomic.LoadInt32(&stage) == 0 {
		runtime.Gosched()
	}
	runtime.GC()
	atomic.StoreInt32(&stage, int32(C.answer()))
}
