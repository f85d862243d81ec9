package record

// MaxBlob bounds a blob.
const MaxBlob = 4 << 30

// Blob names bytes that travel apart from records, and only to nodes that ask.
type Blob struct {
	_    struct{} `cbor:",toarray"`
	ID   ID
	Size int64
}

// BlobOf names data.
func BlobOf(data []byte) Blob { return Blob{ID: Sum(data), Size: int64(len(data))} }

// Sound reports whether the size is within the limit.
func (b Blob) Sound() bool { return b.Size >= 0 && b.Size <= MaxBlob }
