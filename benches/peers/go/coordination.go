// The workloads that only Go and weft run.

package main

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

func fanIn(n int) []float64 {
	var chans [4]chan uint64
	for i := range chans {
		chans[i] = make(chan uint64, 16)
	}
	each, start := n/4, time.Now()
	check(fanOut(5, func(id int) (got int) {
		if id < 4 {
			for i := range each {
				chans[id] <- uint64(id*each + i)
			}
			return 0
		}
		for range n {
			var v uint64
			select {
			case v = <-chans[0]:
			case v = <-chans[1]:
			case v = <-chans[2]:
			case v = <-chans[3]:
			}
			got += int(v)
		}
		return got
	}), n*(n-1)/2)
	return []float64{per(start, n)}
}

// group is a fail-fast scope: the first error cancels the context, and wait returns it.
type group struct {
	wg     sync.WaitGroup
	cancel context.CancelFunc
	once   sync.Once
	err    error
}

func (g *group) fork(child func() error) {
	g.wg.Go(func() {
		if err := child(); err != nil {
			g.once.Do(func() { g.err = err; g.cancel() })
		}
	})
}

func (g *group) wait() error {
	g.wg.Wait()
	g.cancel()
	return g.err
}

var errChild = errors.New("a child failed")

// request runs one scope of ten children, and returns how many of them ran.
func request(fails bool) int {
	ctx, cancel := context.WithCancel(context.Background())
	g := group{cancel: cancel}
	var ran [10]int
	for i := range ran {
		g.fork(func() error {
			ran[i] = 1
			switch {
			case !fails:
				return nil
			case i == len(ran)-1:
				return errChild
			default:
				<-ctx.Done()
				return ctx.Err()
			}
		})
	}
	if err := g.wait(); (err == errChild) != fails {
		panic("a scope ended with the wrong result")
	}
	return sum(ran[:])
}

func scope(n int) []float64 {
	start := time.Now()
	check(fanOut(100, func(int) (ran int) {
		for i := range n / 1000 {
			ran += request(i%10 == 9)
		}
		return ran
	}), n)
	return []float64{per(start, n)}
}

func cond(n int) []float64 {
	var (
		mu         sync.Mutex
		ring       [16]int
		head, tail uint
	)
	notFull, notEmpty := sync.NewCond(&mu), sync.NewCond(&mu)
	each, start := n/4, time.Now()
	check(fanOut(8, func(id int) (got int) {
		for i := range each {
			mu.Lock()
			if id < 4 {
				for tail-head == 16 {
					notFull.Wait()
				}
				ring[tail%16] = id*each + i
				tail++
				notEmpty.Signal()
			} else {
				for tail == head {
					notEmpty.Wait()
				}
				got += ring[head%16]
				head++
				notFull.Signal()
			}
			mu.Unlock()
		}
		return got
	}), n*(n-1)/2)
	return []float64{per(start, n)}
}

func rwlock(n int) []float64 {
	var mu sync.RWMutex
	first, second, start := 0, 0, time.Now()
	check(fanOut(100, func(int) (agreed int) {
		for i := range n / 100 {
			if i%10 == 9 {
				mu.Lock()
				first++
				if i%64 == 63 {
					runtime.Gosched()
				}
				second++
				mu.Unlock()
				continue
			}
			mu.RLock()
			seen := first
			if i%64 == 63 {
				runtime.Gosched()
			}
			if seen == second {
				agreed++
			}
			mu.RUnlock()
		}
		return agreed
	}), n/10*9)
	check(second, n/10)
	return []float64{per(start, n)}
}

// stir is work that no compiler can shorten, since each step needs the one before.
func stir(x uint64, steps int) uint64 {
	for range steps {
		x ^= x << 13
		x ^= x >> 7
		x ^= x << 17
	}
	return x
}

func pipeline(n int) []float64 {
	const stages = 4
	var links [stages + 1]chan uint64
	for i := range links {
		links[i] = make(chan uint64, 64)
	}
	var sent, received uint64
	start := time.Now()
	check(fanOut(stages+2, func(id int) (items int) {
		switch id {
		case 0:
			for v := range uint64(n) {
				sent ^= v + 1
				links[0] <- v + 1
			}
		case stages + 1:
			for v := range links[stages] {
				received ^= v
				items++
			}
			return items
		default:
			for v := range links[id-1] {
				links[id] <- stir(v, 1000)
			}
		}
		close(links[id])
		return 0
	}), n)
	result := per(start, n)
	// stir distributes over xor, so one more item's work checks them all.
	for range stages {
		sent = stir(sent, 1000)
	}
	check(int(received), int(sent))
	return []float64{result}
}
