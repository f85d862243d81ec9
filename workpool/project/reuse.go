package project

import "github.com/covey-mesh/covey/ledger/record"

// Reuse holds the results that a project keeps from an earlier one.
type Reuse struct{}

// Kept counts the tasks that have a result already: none, if r is nil.
func (r *Reuse) Kept() uint64 { return 0 }

// Blobs lists those that hold the kept results: none, if r is nil.
func (r *Reuse) Blobs() []record.Blob { return nil }

func (r *Reuse) check(*Manifest) error { return nil }
