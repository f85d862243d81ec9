package ledger

import (
	"encoding/binary"
	"slices"

	"github.com/covey-mesh/covey/ledger/record"
)

// The first byte of a key. docs/formats.md describes the values.
const (
	headerPrefix    = 'h' // project, number
	recordPrefix    = 'r' // project, record
	heldPrefix      = 'o' // project, seal record
	tombstonePrefix = 't' // project
	notePrefix      = 'n' // name
	nextKey         = 'x'
	scratchKey      = 'z' // only while Badger is compacted
)

func key(prefix byte, project record.ID, rest []byte) []byte {
	return slices.Concat([]byte{prefix}, project[:], rest)
}

func headerKey(project record.ID, number uint64) []byte {
	return key(headerPrefix, project, binary.BigEndian.AppendUint64(nil, number))
}

func projectOf(key []byte) record.ID { return record.ID(key[1:]) }

func noteKey(name string) []byte { return append([]byte{notePrefix}, name...) }

func recordOf(key []byte) record.ID { return record.ID(key[1+len(record.ID{}):]) }
