package workpool

import "github.com/covey-mesh/covey/ledger/record"

// rations is what each invite may still make this node keep.
type rations struct{}

// debts is what each voter has leased of a project and not yet voted on.
type debts struct{}

// book takes note of a valid record that is about to be counted.
func (w *work) book(*record.Record) {}
