//go:build !linux

package main

func emulator() []string { return nil }
