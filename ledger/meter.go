package ledger

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/covey-mesh/covey/ledger/record"
)

// The folder is measured again after so many times as long as that took, which bounds the cost.
const lazily, eagerly = 200, 4

// A folder that changed so lately may change again under the same time.
const settleTime = 2 * time.Second

// meter knows what the data folder takes: a measurement, and a generous guess at what was written since.
type meter struct {
	used, measured atomic.Int64
	// shrunk is set when a removal has freed room since.
	shrunk atomic.Bool
	// staging has the scratch folders whose bytes are reserved.
	staging sync.Map

	mu      sync.Mutex // guards the rest
	ended   time.Time
	took    time.Duration
	shared  int
	folders map[string]usage // of projects, whose files never change
}

// usage is the bytes in a folder. Files with several names are listed by inode, to be counted once.
type usage struct {
	bytes   int64
	shared  map[uint64]int64
	changed time.Time
}

func (u *usage) add(v usage) {
	if u.bytes += v.bytes; u.shared == nil && len(v.shared) > 0 {
		u.shared = map[uint64]int64{}
	}
	maps.Copy(u.shared, v.shared)
}

func (u usage) total() int64 {
	for _, bytes := range u.shared {
		u.bytes += bytes
	}
	return u.bytes
}

func inPages(bytes int64) int64 { return (bytes + 4095) &^ 4095 }

// Used returns the bytes that the data folder takes, as du counts them, or somewhat more.
func (l *Ledger) Used() int64 { return l.meter.used.Load() }

// Wrote counts bytes that were put in the data folder, until it is next measured.
func (l *Ledger) Wrote(bytes int64) { l.meter.used.Add(bytes) }

// guessed returns the part of Used that is not measured.
func (l *Ledger) guessed() int64 { return l.Used() - l.meter.measured.Load() }

// Measure brings Used up to date. It reads only the folders that may have changed.
func (l *Ledger) Measure() { l.remeasure(0) }

// Refresh is Measure, unless that was done lately.
func (l *Ledger) Refresh() {
	if l.guessed() > 0 && l.BudgetRoom() < l.Budget()/8 {
		l.remeasure(4 * eagerly)
	} else {
		l.remeasure(lazily)
	}
}

func (l *Ledger) remeasure(rest time.Duration) {
	m := &l.meter
	m.mu.Lock()
	defer m.mu.Unlock()
	began := time.Now()
	if !m.shrunk.Swap(false) && began.Sub(m.ended) < rest*m.took {
		return
	}
	guess := m.used.Load()
	tables, all := l.survey()
	if len(all.shared) > m.shared {
		// A file that was counted under one name has gained another.
		m.folders = nil
		tables, all = l.survey()
	}
	m.used.Add(all.total() - guess)
	if m.measured.Swap(all.total()) == 0 {
		l.garbage.Add(tables) // for all that is known of earlier runs
	}
	m.shared, m.ended, m.took = len(all.shared), time.Now(), time.Since(began)
	l.fillSpare(tables)
}

func (l *Ledger) survey() (tables int64, all usage) {
	m := &l.meter
	old, checkpoints := m.folders, filepath.Join(l.dir, checkpointsDir)
	m.folders = map[string]usage{}
	var visit func(path string, info fs.FileInfo) usage
	visit = func(path string, info fs.FileInfo) (u usage) {
		bytes, inode := footprint(info)
		if inode != 0 {
			return usage{shared: map[uint64]int64{inode: bytes}}
		}
		if !info.IsDir() {
			return usage{bytes: bytes}
		}
		if _, staging := m.staging.Load(path); staging || l.closing.Load() {
			return u
		}
		u, found := old[path]
		if !found || !u.changed.Equal(info.ModTime()) {
			u = usage{bytes: bytes, changed: info.ModTime()}
			eachEntry(path, func(e fs.DirEntry) bool {
				if info, err := e.Info(); err == nil {
					u.add(visit(filepath.Join(path, e.Name()), info))
				}
				return true
			})
		}
		if _, isProject := record.ParseID(info.Name()); isProject && filepath.Dir(path) != checkpoints && time.Since(u.changed) > settleTime {
			m.folders[path] = u
		}
		return u
	}
	for _, name := range []string{badgerDir, blobsDir} {
		path := filepath.Join(l.dir, name)
		if info, err := os.Lstat(path); err == nil {
			all.add(visit(path, info))
		}
		if name == badgerDir {
			tables = all.total()
		}
	}
	return tables, all
}

// eachEntry lists a folder a little at a time, for as long as visit returns true.
func eachEntry(dir string, visit func(fs.DirEntry) bool) {
	if f, err := os.Open(dir); err == nil {
		defer f.Close()
		eachIn(f, visit)
	}
}

func eachIn(dir *os.File, visit func(fs.DirEntry) bool) {
	for {
		entries, err := dir.ReadDir(256)
		for _, e := range entries {
			if !visit(e) {
				return
			}
		}
		if err != nil {
			return
		}
	}
}
