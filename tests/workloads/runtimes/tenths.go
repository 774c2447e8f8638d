// tenths MS: spends so much CPU time in three functions, 70/20/10.
package main

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
)

const tenth = 1300000

var sink uint64

//go:noinline
func spin(rounds int) {
	x := sink
	for i := 0; i < rounds; i++ {
		x = x*6364136223846793005 + 1
	}
	sink = x
}

//go:noinline
func seventy() { spin(7 * tenth) }

//go:noinline
func twenty() { spin(2 * tenth) }

//go:noinline
func ten() { spin(tenth) }

func cpuMs() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return (usage.Utime.Nano() + usage.Stime.Nano()) / 1e6
}

func main() {
	limit, _ := strconv.ParseInt(os.Args[1], 10, 64)
	for cpuMs() < limit {
		seventy()
		twenty()
		ten()
	}
	fmt.Println("done")
}
