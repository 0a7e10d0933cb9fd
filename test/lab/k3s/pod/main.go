// The whole content of the lab's pod images: it logs one line and stays up until it is told to stop.
package main

import (
	"os"
	"os/signal"
	"syscall"
)

func main() {
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM, syscall.SIGINT)
	name, _ := os.Hostname()
	os.Stdout.WriteString("hello from " + name + "\n")
	<-stop
}
