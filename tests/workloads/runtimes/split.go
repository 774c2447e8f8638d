// Spends its time in two functions, 3 to 1.
package main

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
func most() { spin(3000000) }

//go:noinline
func rest() { spin(1000000) }

func main() {
	for i := 0; i < 120; i++ {
		most()
		rest()
	}
}
