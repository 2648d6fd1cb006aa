//go:build linux

package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"
)

// hardware names the processor and the size of the memory.
func hardware() string {
	kibibytes, _ := strconv.Atoi(strings.TrimSuffix(procField("/proc/meminfo", "MemTotal"), " kB")) // 0 says unknown well enough
	return fmt.Sprintf("%s, %.0f GiB", procField("/proc/cpuinfo", "model name"), float64(kibibytes)/(1<<20))
}

func procField(path, name string) string {
	text, _ := os.ReadFile(path) // a file that cannot be read has no such field
	for line := range strings.Lines(string(text)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == name {
			return strings.TrimSpace(value)
		}
	}
	return "unknown " + name
}

func readUsage(pid int) (usage, error) {
	// The fields are numbered as in proc(5). The second may hold spaces, and ends with ")".
	const first, utime, stime, rss = 3, 14, 15, 24
	const tick = time.Second / 100
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return usage{}, err
	}
	fields := strings.Fields(string(text[bytes.LastIndexByte(text, ')')+1:]))
	if fields[0] == "Z" {
		return usage{}, fmt.Errorf("process %d has exited", pid)
	}
	user, userErr := strconv.Atoi(fields[utime-first])
	system, systemErr := strconv.Atoi(fields[stime-first])
	pages, pagesErr := strconv.Atoi(fields[rss-first])
	return usage{time.Duration(user+system) * tick, pages * os.Getpagesize()}, errors.Join(userErr, systemErr, pagesErr)
}
