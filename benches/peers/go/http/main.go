// The "/" route of examples/net/http_server.c on net/http, with the same limits.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"time"
)

func main() {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("listening on", listener.Addr())
	greeting, plain := []byte("Hello, world!\n"), []string{"text/plain"}
	greet := func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		w.Header()["Content-Type"] = plain
		w.Write(greeting)
	}
	server := http.Server{
		Handler:        http.HandlerFunc(greet),
		ReadTimeout:    30 * time.Second,
		WriteTimeout:   30 * time.Second,
		MaxHeaderBytes: 8192,
	}
	log.Fatal(server.Serve(listener))
}
