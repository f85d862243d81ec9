//go:build unix && !linux

package command

import "os"

// These systems can do neither, so a runner that is killed leaves its command running.

func adoptOrphans() {}

func killOnHangup(*os.File, int) {}
