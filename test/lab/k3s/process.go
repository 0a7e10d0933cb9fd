package main

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// child prepares a process that cannot outlive this one. Pods do: containerd's shims detach themselves.
func child(path string, args ...string) *exec.Cmd {
	command := exec.Command(path, args...)
	command.Stdout, command.Stderr = os.Stdout, os.Stderr
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "NOTIFY_SOCKET=") })
	// Memory is plentiful in the lab and processor time is not.
	command.Env = append(command.Env, "GOGC=200")
	return command
}

// children maps each running *exec.Cmd to a channel that closes when it has ended.
var children sync.Map

// start runs a child in the background and calls onExit when it ends.
func start(command *exec.Cmd, onExit func(error)) {
	started, ended := make(chan struct{}), make(chan struct{})
	go func() {
		runtime.LockOSThread() // the death signal follows the thread that forked
		check(command.Start())
		children.Store(command, ended)
		close(started)
		err := command.Wait()
		children.Delete(command)
		close(ended)
		onExit(err)
	}()
	<-started
}

// startVital starts a part that real k3s holds in its own process, so that its end is the end of k3s.
func startVital(command *exec.Cmd) {
	start(command, func(err error) { exitUnlessStopping("%s exited: %v", filepath.Base(command.Path), err) })
}

// startElected starts a part that exits when it loses its lease. A busy lab causes that, so it is started again.
func startElected(path string, args ...string) {
	began := time.Now()
	start(child(path, args...), func(err error) {
		if time.Since(began) < 10*time.Second {
			exitUnlessStopping("%s exited: %v", filepath.Base(path), err)
		}
		stopping.Lock()
		defer stopping.Unlock()
		warnf("%s exited, starting it again: %v", filepath.Base(path), err)
		startElected(path, args...)
	})
}

func run(stdin io.Reader, path string, args ...string) error {
	command := exec.Command(path, args...)
	command.Stdin = stdin
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", filepath.Base(path), err, strings.TrimSpace(string(output)))
	}
	return nil
}

// stopping is locked for good by whichever goroutine first decides to exit.
var stopping sync.Mutex

func exitUnlessStopping(format string, args ...any) {
	stopping.Lock()
	fatalf(format, args...)
}

// stopChildren returns when their ports and files are free, so that k3s can start again at once.
func stopChildren() {
	stopping.Lock()
	for command, ended := range children.Range {
		process := command.(*exec.Cmd).Process
		if command.(*exec.Cmd).Path == etcdBinary {
			// A leader that is asked to stop first hands over, which spares the others an election.
			_ = process.Signal(syscall.SIGTERM)
			time.AfterFunc(time.Second, func() { _ = process.Kill() })
		} else {
			_ = process.Kill()
		}
		defer func() { <-ended.(chan struct{}) }()
	}
}

func exitOnSignal() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT)
	go func() {
		<-signals
		infof("Shutdown request received")
		stopChildren()
		os.Exit(0)
	}()
}

func notifySystemd() {
	if socket := os.Getenv("NOTIFY_SOCKET"); socket != "" {
		connection := must(net.Dial("unixgram", socket))
		defer connection.Close()
		must(io.WriteString(connection, "READY=1\n"))
	}
}
