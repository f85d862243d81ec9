//go:build !wasip1

package sdk

import (
	"io"
	"os"
)

func stdin() io.Reader  { return os.Stdin }
func stdout() io.Writer { return os.Stdout }

func drive(serve func()) { serve() }

func step() {}
