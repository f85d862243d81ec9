package car

import (
	"bufio"
	"context"
	"fmt"
	"io"

	"github.com/ipfs/go-cid"

	"github.com/covey-mesh/covey/ledger/record"
)

// List is the records of an export, or its blobs, with none twice.
type List struct {
	Items []record.Blob
	// Copy writes an item's bytes, and fails if they are not those that it names.
	Copy func(io.Writer, record.Blob) error
}

// Write streams an export. It reads an item of several pieces twice, since the
// root comes first and depends on them all.
func Write(w io.Writer, signer *record.Signer, project record.ID, records, blobs List) error {
	r := root{Format: format, Mesh: signer.Mesh, Project: linkTo(cid.Raw, project), Exporter: record.Marshal(&signer.Credential)}
	var c cutter
	recordPages, err := c.pages(records, &r.Records)
	if err != nil {
		return err
	}
	blobPages, err := c.pages(blobs, &r.Blobs)
	if err != nil {
		return err
	}
	if len(r.Records)+len(r.Blobs) > maxPages {
		return fmt.Errorf("an export holds at most %d records, files and mebibytes in all", maxPages*pageLinks)
	}
	r.Signature = signer.SignExport(encode(r))

	out, data := bufio.NewWriterSize(w, 64<<10), encode(r)
	file, err := begin(out, nodeLink(data).cid())
	if err != nil {
		return err
	}
	put := func(l link, data []byte) error { return file.Put(context.Background(), string(l[:]), data) }
	if err := put(nodeLink(data), data); err != nil {
		return err
	}
	if err := c.write(put, records, recordPages); err != nil {
		return err
	}
	if err := c.write(put, blobs, blobPages); err != nil {
		return err
	}
	return out.Flush()
}

func nodeLink(data []byte) link { return linkTo(cid.DagCBOR, record.Sum(data)) }

// cutter passes on what is written to it in pieces.
type cutter struct {
	piece []byte
	take  func([]byte) error
}

func (c *cutter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(c.piece) == pieceSize {
			if err := c.take(c.piece); err != nil {
				return 0, err
			}
			c.piece = c.piece[:0]
		}
		n := min(len(rest), pieceSize-len(c.piece))
		c.piece, rest = append(c.piece, rest[:n]...), rest[n:]
	}
	return len(p), nil
}

// cut calls take with each piece of an item. An empty item has one.
func (c *cutter) cut(list List, item record.Blob, take func([]byte) error) error {
	c.piece, c.take = c.piece[:0], take
	if err := list.Copy(c, item); err != nil {
		return err
	}
	return take(c.piece)
}

func pieces(size int64) int { return int(max(1, (size+pieceSize-1)/pieceSize)) }

// pages lays a list out, and appends a link to each page.
func (c *cutter) pages(list List, links *[]link) (all []page, err error) {
	room := 0
	for _, item := range list.Items {
		var parts []link
		if item.Size <= pieceSize {
			parts = []link{linkTo(cid.Raw, item.ID)}
		} else if err := c.cut(list, item, func(piece []byte) error {
			parts = append(parts, linkTo(cid.Raw, record.Sum(piece)))
			return nil
		}); err != nil {
			return nil, err
		}
		if room < len(parts) {
			all, room = append(all, nil), pageLinks
		}
		all[len(all)-1], room = append(all[len(all)-1], parts), room-len(parts)
	}
	for _, p := range all {
		*links = append(*links, nodeLink(encode(p)))
	}
	return all, nil
}

// write sends each page, and after it the pieces that it names.
func (c *cutter) write(put func(link, []byte) error, list List, pages []page) error {
	items := list.Items
	for _, p := range pages {
		data := encode(p)
		if err := put(nodeLink(data), data); err != nil {
			return err
		}
		for _, parts := range p {
			err := c.cut(list, items[0], func(piece []byte) error {
				if len(parts) == 0 {
					return fmt.Errorf("%s has grown while it was being read", items[0].ID)
				}
				next := parts[0]
				parts = parts[1:]
				return put(next, piece)
			})
			if items = items[1:]; err != nil {
				return err
			}
		}
	}
	return nil
}
