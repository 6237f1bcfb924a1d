// Shapes that real programs have.

package main

import (
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"time"
)

func channels(count, capacity int) []chan int {
	all := make([]chan int, count)
	for i := range all {
		all[i] = make(chan int, capacity)
	}
	return all
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func chain(n int) []float64 {
	links, start := channels(1000, 0), time.Now()
	check(fanOut(1001, func(id int) (got int) {
		for range n / 1000 {
			value := 0
			if id > 0 {
				value = <-links[id-1] + 1
			}
			if id == 1000 {
				got += value
			} else {
				links[id] <- value
			}
		}
		return got
	}), n)
	return []float64{per(start, n)}
}

func countLeaves(size int) int {
	if size == 1 {
		return 1
	}
	part := (size + 2) / 3
	var child struct {
		wg     sync.WaitGroup
		result int
	}
	child.wg.Add(1)
	go func() { child.result = countLeaves(size - part); child.wg.Done() }()
	own := countLeaves(part)
	child.wg.Wait()
	return own + child.result
}

func forkjoin(n int) []float64 {
	start := time.Now()
	check(countLeaves(n), n)
	return []float64{per(start, n)}
}

func burst(n int) []float64 {
	var busy time.Duration
	for range n / 100 {
		time.Sleep(time.Millisecond)
		start := time.Now()
		check(fanOut(100, func(id int) int { return count(stir(uint64(id)+1, 100) != 0) }), 100)
		busy += time.Since(start)
	}
	return []float64{float64(busy) / float64(n)}
}

// A goroutine that is locked to its thread is the nearest that Go has to a thread of the program's own.
func feed(n int) []float64 {
	queue, start := make(chan int, 256), time.Now()
	for range 2 {
		go func() {
			runtime.LockOSThread()
			for range n / 2 {
				queue <- 1
			}
		}()
	}
	check(fanOut(10, func(int) (got int) {
		for range n / 10 {
			got += <-queue
		}
		return got
	}), n)
	return []float64{per(start, n)}
}

func timeouts(n int) []float64 {
	links, start := channels(100, 1), time.Now()
	check(fanOut(100, func(id int) (value int) {
		timer := time.NewTimer(time.Minute)
		for range n / 50 {
			if id%2 == 0 {
				links[id^1] <- value
			}
			timer.Reset(time.Minute)
			select {
			case value = <-links[id]:
			case <-timer.C:
				panic("timed out")
			}
			if id%2 == 1 {
				links[id^1] <- value + 1
			}
		}
		return value * count(id%2 == 0)
	}), n)
	return []float64{per(start, n)}
}

//go:noinline
func descend(depth int) int {
	if depth == 0 {
		runtime.Gosched()
		return 0
	}
	var frame [32]int
	frame[depth%32] = 1
	return descend(depth-1) + frame[depth%32]
}

func deep(n int) []float64 {
	start := time.Now()
	for range n / 100 {
		check(fanOut(100, func(int) int { return count(descend(100) == 100) }), 100)
	}
	return []float64{per(start, n)}
}

func bulk(n int) []float64 {
	queue, each, start := make(chan [512]int, 16), n/4, time.Now()
	check(fanOut(8, func(id int) (got int) {
		var page [512]int
		for i := range each {
			if id < 4 {
				page[511] = i
				queue <- page
			} else {
				page = <-queue
				got += page[511]
			}
		}
		return got
	}), 2*each*(each-1))
	return []float64{per(start, n)}
}

func uneven(n int) []float64 {
	start := time.Now()
	for range n / 1000 {
		check(fanOut(1000, func(id int) int {
			return count(stir(1, 100<<bits.TrailingZeros(uint(id+1))) != 0)
		}), 1000)
	}
	return []float64{per(start, n)}
}

func wake(n int) []float64 {
	const wakers = 20
	links, each, delays, origin := channels(wakers, 1), n/wakers, make([]int, n), time.Now()
	check(fanOut(2*wakers, func(part int) int {
		id, noise := part/2, uint64(1)
		for i := range each {
			if part%2 == 0 {
				links[id] <- int(time.Since(origin))
				noise = stir(noise, 2000)
				runtime.Gosched()
			} else {
				sent := <-links[id]
				delays[id*each+i] = int(time.Since(origin)) - sent
			}
		}
		return count(noise != 0)
	}), 2*wakers)
	slices.Sort(delays)
	return []float64{float64(delays[n-n/100]) / 1e3, float64(delays[n-n/1000]) / 1e3}
}
