// Edges draws the outlines in one tile of a picture.
package main

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"os"

	"github.com/covey-mesh/covey/kernels/sdk"
)

type In struct {
	Picture         string `doc:"A shipped PNG file"`
	Left, Top, Size int    `unit:"pixels"`
	Radius          int    `unit:"pixels" default:"1" doc:"How far the filter looks"`
}

type Out struct{ Tile sdk.File }

func filter(_ *sdk.Task, in In) (Out, error) {
	picture, err := load(in.Picture)
	if err != nil {
		return Out{}, err
	}
	tile := image.NewGray(image.Rect(in.Left, in.Top, in.Left+in.Size, in.Top+in.Size).Intersect(picture.Bounds()))

	// The halo is the pixels around the tile that the filter reaches. Without it, the seams would show.
	withHalo := image.NewGray(tile.Rect.Inset(-in.Radius).Intersect(picture.Bounds()))
	draw.Draw(withHalo, withHalo.Rect, picture, withHalo.Rect.Min, draw.Src)

	for y := tile.Rect.Min.Y; y < tile.Rect.Max.Y; y++ {
		for x := tile.Rect.Min.X; x < tile.Rect.Max.X; x++ {
			near := image.Rect(x, y, x+1, y+1).Inset(-in.Radius).Intersect(withHalo.Rect)
			tile.SetGray(x, y, color.Gray{Y: 255 - contrast(withHalo, near)})
		}
	}
	var file bytes.Buffer
	err = png.Encode(&file, tile)
	return Out{sdk.File{Name: "tile.png", Data: file.Bytes()}}, err
}

// contrast is the lightest pixel of an area less the darkest.
func contrast(picture *image.Gray, area image.Rectangle) uint8 {
	var darkest, lightest uint8 = 255, 0
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for _, shade := range picture.Pix[picture.PixOffset(area.Min.X, y):][:area.Dx()] {
			darkest, lightest = min(darkest, shade), max(lightest, shade)
		}
	}
	return lightest - darkest
}

// loaded lets the tasks of a block share one decoding.
var loaded = map[string]image.Image{}

func load(name string) (image.Image, error) {
	if picture := loaded[name]; picture != nil {
		return picture, nil
	}
	file, err := os.ReadFile(name)
	if err == nil {
		loaded[name], err = png.Decode(bytes.NewReader(file))
	}
	return loaded[name], err
}

func main() { sdk.Run(filter) }
