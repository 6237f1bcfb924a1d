// The goroutine peer. benches/README.md describes the arguments and the workloads.
package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func check(got, want int) {
	if got != want {
		panic(fmt.Sprintf("got %d, want %d", got, want))
	}
}

func per(start time.Time, n int) float64 { return float64(time.Since(start)) / float64(n) }
func ms(d time.Duration) float64         { return float64(d) / 1e6 }

func sum(xs []int) (s int) {
	for _, x := range xs {
		s += x
	}
	return s
}

// fanOut runs f(0..n) in n goroutines, joins them and sums the results.
func fanOut(n int, f func(int) int) int {
	var wg sync.WaitGroup
	out := make([]int, n)
	wg.Add(n)
	for i := range n {
		go func() { out[i] = f(i); wg.Done() }()
	}
	wg.Wait()
	return sum(out)
}

func spawn(n int) []float64 {
	var batch struct {
		wg  sync.WaitGroup
		out [1000]int
	}
	total, start := 0, time.Now()
	for range n / 1000 {
		batch.wg.Add(1000)
		for i := range 1000 {
			go func() { batch.out[i] = 1; batch.wg.Done() }()
		}
		batch.wg.Wait()
		total += sum(batch.out[:])
		clear(batch.out[:])
	}
	check(total, n)
	return []float64{per(start, n)}
}

func tree(first, size int) int {
	if size == 1 {
		return first
	}
	var node struct {
		wg  sync.WaitGroup
		out [10]int
	}
	step := size / 10
	node.wg.Add(10)
	for i := range 10 {
		go func() { node.out[i] = tree(first+i*step, step); node.wg.Done() }()
	}
	node.wg.Wait()
	return sum(node.out[:])
}

func skynet(n int) []float64 {
	start := time.Now()
	check(tree(0, n), n*(n-1)/2)
	return []float64{per(start, n)}
}

func yield(n int) []float64 {
	start := time.Now()
	check(fanOut(100, func(int) (done int) {
		for ; done < n/100; done++ {
			runtime.Gosched()
		}
		return done
	}), n)
	return []float64{per(start, n)}
}

func pingpong(n int) []float64 {
	ping, pong := make(chan uint64, 1), make(chan uint64, 1)
	start := time.Now()
	check(fanOut(2, func(side int) int {
		var v uint64
		if side == 0 {
			for range n {
				ping <- v
				v = <-pong
			}
		} else {
			for range n {
				pong <- <-ping + 1
			}
		}
		return int(v)
	}), n)
	return []float64{per(start, n)}
}

func mpmc(n int) []float64 {
	ch, each := make(chan uint64, 128), n/8
	start := time.Now()
	check(fanOut(16, func(id int) (got int) {
		for i := range each {
			if id < 8 {
				ch <- uint64(id*each + i)
			} else {
				got += int(<-ch)
			}
		}
		return got
	}), n*(n-1)/2)
	return []float64{per(start, n)}
}

func mutex(n int) []float64 {
	var mu sync.Mutex
	count, start := 0, time.Now()
	fanOut(100, func(int) int {
		for i := range n / 100 {
			mu.Lock()
			count++
			if i%64 == 63 {
				runtime.Gosched()
			}
			mu.Unlock()
		}
		return 0
	})
	check(count, n)
	return []float64{per(start, n)}
}

func cpuNanos() int64 {
	var u syscall.Rusage
	must(syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return u.Utime.Nano() + u.Stime.Nano()
}

func sleep(n int) []float64 {
	before := cpuNanos()
	check(fanOut(n, func(int) (done int) {
		for ; done < 10; done++ {
			time.Sleep(10 * time.Millisecond)
		}
		return done
	}), n*10)
	return []float64{float64(cpuNanos()-before) / float64(n*10)}
}

func footprint() (bytes int) {
	status, err := os.ReadFile("/proc/self/status")
	must(err)
	for line := range strings.Lines(string(status)) {
		if strings.HasPrefix(line, "VmRSS:") || strings.HasPrefix(line, "VmPTE:") {
			kb, err := strconv.Atoi(strings.Fields(line)[1])
			must(err)
			bytes += kb * 1024
		}
	}
	return bytes
}

func park(n int) []float64 {
	var started, finished sync.WaitGroup
	var woken atomic.Int64
	latch := make(chan struct{})
	body := func() { started.Done(); <-latch; woken.Add(1); finished.Done() }
	before, start := footprint(), time.Now()
	started.Add(n)
	finished.Add(n)
	for range n {
		go body()
	}
	started.Wait()
	grown := footprint() - before
	close(latch)
	finished.Wait()
	check(int(woken.Load()), n)
	return []float64{per(start, n), float64(grown) / float64(n)}
}

func echo(n int) []float64 {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	must(err)
	defer listener.Close()
	var conns [200]net.Conn // even: client, odd: server; TCP_NODELAY is Go's default
	for i := 0; i < 200; i += 2 {
		conns[i], err = net.Dial("tcp4", listener.Addr().String())
		must(err)
		defer conns[i].Close()
		conns[i+1], err = listener.Accept()
		must(err)
		defer conns[i+1].Close()
	}
	start := time.Now()
	check(fanOut(200, func(id int) (good int) {
		c, client, buf := conns[id], id%2 == 0, make([]byte, 64)
		read := func() { _, err := io.ReadFull(c, buf); must(err) }
		write := func() { _, err := c.Write(buf); must(err) }
		for i := range uint64(n / 100) {
			if !client {
				read()
				write()
				continue
			}
			binary.LittleEndian.PutUint64(buf, i+1)
			write()
			clear(buf)
			read()
			if binary.LittleEndian.Uint64(buf) == i+1 {
				good++
			}
		}
		return good
	}), n)
	return []float64{per(start, n)}
}

// syscall.Nanosleep tells the scheduler that it entered a system call (as a cgo call
// would), which is what lets sysmon hand the processor to another thread.
func pinned(n int) []float64 {
	var stop atomic.Bool
	ticking, result := make(chan struct{}), make(chan time.Duration)
	go func() {
		var worst time.Duration
		close(ticking)
		for !stop.Load() {
			t := time.Now()
			time.Sleep(time.Millisecond)
			worst = max(worst, time.Since(t)-time.Millisecond)
		}
		result <- worst
	}()
	<-ticking
	start := time.Now()
	check(fanOut(n, func(int) int {
		left := syscall.NsecToTimespec(100e6)
		for syscall.Nanosleep(&left, &left) == syscall.EINTR {
		}
		return 1
	}), n)
	wall := time.Since(start)
	stop.Store(true)
	return []float64{ms(wall), ms(<-result)}
}

func main() {
	workloads := map[string]func(int) []float64{
		"spawn": spawn, "skynet": skynet, "yield": yield, "pingpong": pingpong, "mpmc": mpmc,
		"mutex": mutex, "sleep": sleep, "park": park, "echo": echo, "pinned": pinned,
		"select": fanIn, "scope": scope, "cond": cond, "rwlock": rwlock, "pipeline": pipeline,
		"chain": chain, "forkjoin": forkjoin, "burst": burst, "feed": feed, "timeouts": timeouts,
		"deep": deep, "bulk": bulk, "uneven": uneven, "wake": wake,
	}
	if len(os.Args) != 5 || workloads[os.Args[1]] == nil {
		fmt.Fprintln(os.Stderr, "usage: go WORKLOAD N WORKERS ROUNDS")
		os.Exit(64)
	}
	number := func(i int) int {
		value, err := strconv.Atoi(os.Args[i])
		must(err)
		return value
	}
	name, n := os.Args[1], number(2)
	runtime.GOMAXPROCS(number(3))

	// The main goroutine is not locked to its thread, so it serves as the root task.
	for range number(4) {
		switch r := workloads[name](n); name {
		case "park":
			fmt.Printf("park %.2f ns/op\npark_mem %.2f bytes/task\n", r[0], r[1])
		case "pinned":
			fmt.Printf("pinned %.2f ms\npinned_late %.2f ms\n", r[0], r[1])
		case "wake":
			fmt.Printf("wake_p99 %.2f us\nwake_p99.9 %.2f us\n", r[0], r[1])
		case "sleep":
			fmt.Printf("sleep %.2f cpu-ns/op\n", r[0])
		default:
			fmt.Printf("%s %.2f ns/op\n", name, r[0])
		}
	}
}
