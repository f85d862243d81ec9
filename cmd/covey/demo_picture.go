package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize"
	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/image/math/fixed"
)

// region is an outcome of the whitedwarf kernel, as the picture shows it.
type region struct {
	outcome, meaning string
	color            color.RGBA
}

// The colours differ in lightness, so they survive colour blindness and grey print.
var regions = []region{
	{"Ia-like", "burns to nickel", color.RGBA{0x00, 0x44, 0x88, 0xff}},
	{"Iax-like", "burns in part", color.RGBA{0xe6, 0x9f, 0x00, 0xff}},
	{"no ignition", "the fuel survives", color.RGBA{0xe9, 0xec, 0xf0, 0xff}},
}

// plane is a survey's outcomes on its logarithmic grid of temperature and velocity.
type plane struct {
	density                  float64
	temperatures, velocities []float64
	// outcomes has a row of velocities for each temperature. A failed task's is empty.
	outcomes []string
}

func readPlane(results io.Reader) (*plane, error) {
	r := csv.NewReader(results)
	header, err := r.Read()
	if err != nil {
		return nil, err
	}
	p := new(plane)
	for {
		line, err := r.Read()
		if err == io.EOF {
			return p, nil
		} else if err != nil {
			return nil, err
		}
		number := func(column string) float64 {
			value, bad := strconv.ParseFloat(line[slices.Index(header, column)], 64)
			err = errors.Join(err, bad)
			return value
		}
		if t := number("temperature"); len(p.temperatures) == 0 || t != p.temperatures[len(p.temperatures)-1] {
			p.temperatures = append(p.temperatures, t)
		}
		if len(p.temperatures) == 1 {
			p.density, p.velocities = number("density"), append(p.velocities, number("velocity"))
		}
		if p.outcomes = append(p.outcomes, line[slices.Index(header, "outcome")]); err != nil {
			return nil, err
		}
	}
}

func (p *plane) count(outcome string) (n int) {
	for _, o := range p.outcomes {
		if o == outcome {
			n++
		}
	}
	return n
}

// picture draws the plane with its title, axes and legend.
func (p *plane) picture() (image.Image, error) {
	typeface, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return nil, err
	}
	large, errLarge := opentype.NewFace(typeface, &opentype.FaceOptions{Size: 36, DPI: 72})
	small, errSmall := opentype.NewFace(typeface, &opentype.FaceOptions{Size: 23, DPI: 72})
	if err := errors.Join(errLarge, errSmall); err != nil {
		return nil, err
	}
	c, plot := newCanvas(1400, 1160, small), image.Rect(150, 150, 1050, 1050)
	c.fill(plot.Inset(-2), ink)
	columns, rows := len(p.velocities), len(p.temperatures)
	for i, outcome := range p.outcomes {
		column, row := i%columns, rows-1-i/columns
		cell := image.Rect(column*plot.Dx()/columns, row*plot.Dy()/rows, (column+1)*plot.Dx()/columns, (row+1)*plot.Dy()/rows)
		if r := slices.IndexFunc(regions, func(r region) bool { return r.outcome == outcome }); r >= 0 {
			c.fill(cell.Add(plot.Min), regions[r].color)
		}
	}

	for _, t := range logTicks(p.velocities, 1e5, plot.Dx()) {
		x := plot.Min.X + t.offset
		c.fill(image.Rect(x-1, plot.Max.Y, x+1, plot.Max.Y+t.length), ink)
		c.text(t.label, x, plot.Max.Y+40, centred)
	}
	c.text("Speed of each star toward the other (km/s)", plot.Min.X+plot.Dx()/2, plot.Max.Y+85, centred)
	for _, t := range logTicks(p.temperatures, 1e6, plot.Dy()) {
		y := plot.Max.Y - t.offset
		c.fill(image.Rect(plot.Min.X-t.length, y-1, plot.Min.X, y+1), ink)
		c.text(t.label, plot.Min.X-20, y+8, flushRight)
	}
	c.upward("Temperature before the collision (million K)", 25, plot.Min.Y+plot.Dy()/2)

	for i, r := range regions {
		at := image.Pt(plot.Max.X+45, plot.Min.Y+125*i)
		swatch := image.Rect(0, 0, 44, 84).Add(at)
		c.fill(swatch.Inset(-1), ink)
		c.fill(swatch, r.color)
		for line, text := range []string{r.outcome, r.meaning, humanize.Comma(int64(p.count(r.outcome))) + " collisions"} {
			c.text(text, at.X+60, at.Y+20+30*line, flushLeft)
		}
	}
	c.text(fmt.Sprintf("%s head-on collisions of equal carbon-oxygen stars at %s g/cm³. Both axes are logarithmic.",
		humanize.Comma(int64(len(p.outcomes))), humanize.Commaf(p.density)), plot.Min.X, 112, flushLeft)
	c.face = large
	c.text("When do colliding white dwarfs explode?", plot.Min.X, 68, flushLeft)
	return c.RGBA, nil
}

type tick struct {
	offset, length int
	label          string
}

// logTicks marks each digit of each decade on an axis that has one cell for each
// value, and labels 1, 2 and 5 in the given unit.
func logTicks(values []float64, unit float64, pixels int) (ticks []tick) {
	first, last, cells := values[0], values[len(values)-1], float64(len(values))
	for power := math.Pow10(int(math.Floor(math.Log10(first)))); power <= last; power *= 10 {
		for digit := 1.0; digit < 10; digit++ {
			value := digit * power
			if value < first || value > last {
				continue
			}
			cell := math.Log(value/first) / math.Log(last/first) * (cells - 1)
			t := tick{offset: int((cell + 0.5) / cells * float64(pixels)), length: 8}
			if digit == 1 || digit == 2 || digit == 5 {
				t.length, t.label = 14, humanize.Commaf(value/unit)
			}
			ticks = append(ticks, t)
		}
	}
	return ticks
}

var ink = color.RGBA{0x22, 0x26, 0x2b, 0xff}

// alignment is how many halves of a text lie before its position.
type alignment int

const (
	flushLeft alignment = iota
	centred
	flushRight
)

// canvas stands in for a plotting library, whose start-up every node would pay for.
type canvas struct {
	*image.RGBA
	face font.Face
}

func newCanvas(width, height int, face font.Face) canvas {
	c := canvas{image.NewRGBA(image.Rect(0, 0, width, height)), face}
	c.fill(c.Rect, color.White)
	return c
}

func (c canvas) fill(r image.Rectangle, with color.Color) {
	draw.Draw(c.RGBA, r, image.NewUniform(with), image.Point{}, draw.Src)
}

func (c canvas) text(s string, x, baseline int, a alignment) {
	d := font.Drawer{Dst: c.RGBA, Src: image.NewUniform(ink), Face: c.face}
	d.Dot = fixed.P(x-d.MeasureString(s).Round()*int(a)/2, baseline)
	d.DrawString(s)
}

// upward writes a line that reads from bottom to top.
func (c canvas) upward(s string, left, middle int) {
	metrics, length := c.face.Metrics(), font.MeasureString(c.face, s).Ceil()
	line := newCanvas(length, metrics.Height.Ceil(), c.face)
	line.text(s, 0, metrics.Ascent.Ceil(), flushLeft)
	for y := range line.Rect.Dy() {
		for x := range length {
			c.SetRGBA(left+y, middle+length/2-x, line.RGBAAt(x, y))
		}
	}
}
