package reduce

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"io"
	"strings"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project/results"
)

const (
	// maxPixels bounds all pictures together. A pixel of 16-bit samples counts twice.
	maxPixels = 1 << 26
	// maxTilePixels bounds the decoding of tiles, which may overlap.
	maxTilePixels = 4 * maxPixels
	// maxSide is as much as libpng reads by default.
	maxSide = 1_000_000
)

// stitcher lays tiles into the groups' pictures. It has seen the size of every
// tile before it decodes one.
type stitcher struct {
	of, x, y           *source
	pixels, tilePixels int64
}

// picture reaches from 0, 0 to the far edges of its tiles.
type picture struct {
	tiles int64
	size  image.Point
	// deep is set if a tile has 16-bit samples.
	deep bool
	// canvas is nil until it is painted, and then an *image.NRGBA or *image.NRGBA64.
	canvas image.Image
}

func (p *picture) pixels() int64 {
	n := int64(p.size.X) * int64(p.size.Y)
	if p.deep {
		return 2 * n
	}
	return n
}

// tile returns a task's file and where it goes, or nil if the task gave none.
func (s *stitcher) tile(task uint64, row int) (file io.Reader, at image.Point, err error) {
	c, own := s.of.at(row)
	if c == nil {
		return nil, at, nil
	}
	if c.Type != kernels.File {
		return nil, at, cannotStitch(task, "its %q is not a file", s.of.name)
	}
	if at.X, err = s.x.offset(task, row); err == nil {
		at.Y, err = s.y.offset(task, row)
	}
	_, content := kernels.SplitFile(c.Texts[own])
	return strings.NewReader(content), at, err
}

func (s *source) offset(task uint64, row int) (int, error) {
	if c, row := s.at(row); c != nil && c.Type.IsNumber() {
		if v, _ := numberAt(c, row); (v.whole || v.float == 0) && v.int >= 0 && v.int < maxSide {
			return int(v.int), nil
		}
	}
	return 0, cannotStitch(task, "its %q is not a whole number of pixels from 0 to %d", s.name, maxSide-1)
}

func cannotStitch(task uint64, format string, args ...any) error {
	return results.Refuse("cannot stitch task %d: "+format, append([]any{task}, args...)...)
}

func (s *stitcher) measure(p *picture, task uint64, row int) error {
	file, at, err := s.tile(task, row)
	if file == nil || err != nil {
		return err
	}
	config, err := png.DecodeConfig(file)
	if err != nil {
		return cannotStitch(task, "its %q is not a PNG file: %v", s.of.name, err)
	}
	if config.Width > maxSide-at.X || config.Height > maxSide-at.Y {
		return cannotStitch(task, "the picture would be over %d pixels wide or high", maxSide)
	}
	s.pixels -= p.pixels()
	p.tiles++
	p.size = image.Pt(max(p.size.X, at.X+config.Width), max(p.size.Y, at.Y+config.Height))
	switch config.ColorModel {
	case color.Gray16Model, color.RGBA64Model, color.NRGBA64Model:
		p.deep = true
	}
	if s.pixels += p.pixels(); s.pixels > maxPixels {
		return cannotStitch(task, "its picture would be %d by %d, and all pictures together may have %d pixels, or half that with 16-bit samples", p.size.X, p.size.Y, maxPixels)
	}
	if s.tilePixels += int64(config.Width) * int64(config.Height); s.tilePixels > maxTilePixels {
		return cannotStitch(task, "the tiles overlap so much that they have over %d pixels", maxTilePixels)
	}
	return nil
}

func (s *stitcher) paint(p *picture, task uint64, row int) error {
	file, at, err := s.tile(task, row)
	if file == nil || err != nil {
		return err
	}
	tile, err := png.Decode(file)
	if err != nil {
		return cannotStitch(task, "its %q is a damaged PNG file: %v", s.of.name, err)
	}
	p.put(tile, at)
	return nil
}

// put copies a tile's samples. Package draw would round those of pixels that are not opaque.
func (p *picture) put(tile image.Image, at image.Point) {
	if bounds := (image.Rectangle{Max: p.size}); p.canvas == nil && p.deep {
		p.canvas = image.NewNRGBA64(bounds)
	} else if p.canvas == nil {
		p.canvas = image.NewNRGBA(bounds)
	}
	if opaque, ok := tile.(*image.RGBA); ok { // package png gives no other RGBA
		tile = (*image.NRGBA)(opaque)
	}
	size := tile.Bounds().Size()
	same, _ := tile.(*image.NRGBA)
	shallow, _ := p.canvas.(*image.NRGBA)
	for y := range size.Y {
		if same != nil && shallow != nil {
			copy(shallow.Pix[shallow.PixOffset(at.X, at.Y+y):], same.Pix[y*same.Stride:][:4*size.X])
			continue
		}
		for x := range size.X {
			if c := unmixed(tile.At(x, y)); shallow != nil {
				shallow.SetNRGBA(at.X+x, at.Y+y, color.NRGBA{R: uint8(c.R), G: uint8(c.G), B: uint8(c.B), A: uint8(c.A)})
			} else {
				p.canvas.(*image.NRGBA64).SetNRGBA64(at.X+x, at.Y+y, c)
			}
		}
	}
}

func unmixed(c color.Color) color.NRGBA64 {
	switch c := c.(type) {
	case color.NRGBA64:
		return c
	case color.NRGBA:
		const widen = 0x101
		return color.NRGBA64{R: widen * uint16(c.R), G: widen * uint16(c.G), B: widen * uint16(c.B), A: widen * uint16(c.A)}
	}
	r, g, b, a := c.RGBA() // package png's other colours are opaque
	return color.NRGBA64{R: uint16(r), G: uint16(g), B: uint16(b), A: uint16(a)}
}

func (r *reducer) writePicture(w io.Writer) error {
	var painted []image.Image
	for _, g := range r.groups {
		if g.picture.canvas != nil {
			painted = append(painted, g.picture.canvas)
		}
	}
	switch len(painted) {
	case 0:
		return results.Refuse("there is no picture: no task gave a %q", r.Stitch.Of)
	case 1:
		return png.Encode(w, painted[0])
	}
	return results.Refuse("there are %d pictures, one for each group: they are the files of the reduced table (--reduced -o FILE.csv)", len(painted))
}

// pictures adds their columns. The file of one that was not painted is empty.
func (s *sheet) pictures(of string) (err error) {
	s.column(of+"_stitched", func(g *group) cell {
		p := &g.picture
		if p.tiles == 0 || err != nil {
			return cell{}
		}
		var file bytes.Buffer
		if p.canvas != nil {
			err, p.canvas = png.Encode(&file, p.canvas), nil
		}
		return cell{kind: kernels.File, text: kernels.FileValue("stitched.png", file.Bytes())}
	})
	s.column(of+"_tiles", func(g *group) cell { return intCell(g.picture.tiles) })
	return err
}
