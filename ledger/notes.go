package ledger

import (
	"github.com/dgraph-io/badger/v4"

	"github.com/covey-mesh/covey/ledger/record"
)

// Notes reads every note whose name has a prefix, in the order of their names.
func Notes[T any](l *Ledger, prefix string) (all []T, err error) {
	err = l.scan(noteKey(prefix), func(item *badger.Item) error {
		all = append(all, *new(T))
		return item.Value(func(v []byte) error { return record.Unmarshal(v, &all[len(all)-1]) })
	})
	return all, err
}
