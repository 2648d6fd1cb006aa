//go:build unix && !linux

package main

import "errors"

func hardware() string { return "Unknown processor" }

func readUsage(int) (usage, error) { return usage{}, errors.ErrUnsupported }
