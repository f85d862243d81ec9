//go:build !linux && !darwin

package blob

import (
	"errors"
	"os"
)

var flush = (*os.File).Sync

func syncDisk(string) error { return errors.ErrUnsupported }
