package main

import (
	"fmt"
	"os"
	"time"
)

func logf(level, format string, args ...any) {
	fmt.Fprintf(os.Stderr, "time=%q level=%s msg=%q\n", time.Now().Format(time.RFC3339), level, fmt.Sprintf(format, args...))
}

func infof(format string, args ...any)  { logf("info", format, args...) }
func warnf(format string, args ...any)  { logf("warning", format, args...) }
func errorf(format string, args ...any) { logf("error", format, args...) }

func fatalf(format string, args ...any) {
	logf("fatal", format, args...)
	os.Exit(1)
}

func check(err error) {
	if err != nil {
		fatalf("%v", err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// retry never gives up, as k3s never does. It logs a failure at most every two seconds.
func retry(interval time.Duration, prefix string, attempt func() error) {
	var logged time.Time
	for err := attempt(); err != nil; err = attempt() {
		if time.Since(logged) >= 2*time.Second {
			infof("%s: %v", prefix, err)
			logged = time.Now()
		}
		time.Sleep(interval)
	}
}
