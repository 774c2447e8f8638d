// Spends its time in a goroutine.
package main

var sum uint64

//go:noinline
func sweep(done chan bool) {
	for i := uint64(0); i < 200000000; i++ {
		sum = sum*31 + i
	}
	done <- true
}

func main() {
	done := make(chan bool)
	go sweep(done)
	<-done
}
