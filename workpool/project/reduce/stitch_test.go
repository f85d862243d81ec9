package reduce

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/png"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/workpool/project/results"
)

const stitched = "stitch={of='tile',x='left',y='top'}"

func scramble(samples []byte) { rand.NewChaCha8([32]byte{}).Read(samples) }

func noise() *image.NRGBA {
	whole := image.NewNRGBA(image.Rect(0, 0, 40, 25))
	scramble(whole.Pix)
	return whole
}

func encode(t testing.TB, picture image.Image) []byte {
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func answer(file []byte, left, top any) string {
	return fmt.Sprintf(`{"left":%v,"top":%v,"tile":{"name":"t.png","base64":%q}}`, left, top, base64.StdEncoding.EncodeToString(file))
}

type cuttable interface {
	image.Image
	SubImage(image.Rectangle) image.Image
}

func tiles(t testing.TB, whole cuttable, side int) (answers []string) {
	for y := 0; y < whole.Bounds().Dy(); y += side {
		for x := 0; x < whole.Bounds().Dx(); x += side {
			answers = append(answers, answer(encode(t, whole.SubImage(image.Rect(x, y, x+side, y+side))), x, y))
		}
	}
	return answers
}

func stitch(t *testing.T, answers ...string) image.Image {
	t.Helper()
	out, err := reduced(t, results.PNG, stitched, 2, answers...)
	if err != nil {
		t.Fatal(err)
	}
	picture, err := png.Decode(strings.NewReader(out))
	if err != nil {
		t.Fatal(err)
	}
	return picture
}

func TestTilesMakeTheWholePicture(t *testing.T) {
	bounds := noise().Bounds()
	opaque, deep, gray, deepGray := noise(), image.NewNRGBA64(bounds), image.NewGray(bounds), image.NewGray16(bounds)
	paletted := image.NewPaletted(bounds, color.Palette{color.White, color.NRGBA{200, 100, 7, 3}})
	for i := range paletted.Pix {
		opaque.Pix[4*i+3], paletted.Pix[i] = 255, opaque.Pix[4*i]%2
	}
	scramble(deep.Pix)
	scramble(gray.Pix)
	scramble(deepGray.Pix)
	for _, whole := range []cuttable{noise(), opaque, deep, gray, deepGray, paletted} {
		got := stitch(t, tiles(t, whole, 16)...)
		for i := range paletted.Pix {
			if x, y := i%40, i/40; got.Bounds() != bounds || unmixed(got.At(x, y)) != unmixed(whole.At(x, y)) {
				t.Fatalf("%T has %v at %d, %d, not %v", whole, got.At(x, y), x, y, whole.At(x, y))
			}
		}
	}
}

func dot(t *testing.T, shade uint8) []byte {
	return encode(t, &image.Gray{Pix: []uint8{shade}, Stride: 1, Rect: image.Rect(0, 0, 1, 1)})
}

func TestLaterTilesWinAndGapsAreClear(t *testing.T) {
	answers := []string{answer(dot(t, 1), 1, 0), `{"error":"no"}`, `{"tile":null}`, answer(dot(t, 2), "1.0", 0)}
	if got := stitch(t, answers...).(*image.NRGBA).Pix; !bytes.Equal(got, []byte{0, 0, 0, 0, 2, 2, 2, 255}) {
		t.Errorf("got %v", got)
	}
	want := "side,tasks,failed,tile_stitched,tile_tiles\nleft,2,0,0-stitched.png,1\nright,2,1,1-stitched.png,1\n"
	if got, err := reduced(t, results.CSV, stitched+"\nby='side'", 1, answers...); got != want {
		t.Errorf("got %q, %v", got, err)
	}
	out, err := reduced(t, results.PNG, stitched+"\nby='side'", 1, answers...)
	refused(t, "2 pictures", out, err)
}

func TestBadTilesAreRefused(t *testing.T) {
	// claiming has a sound header, so only decoding would show that the pixels are missing.
	claiming := func(width, height uint32) []byte {
		file := dot(t, 0)
		binary.BigEndian.PutUint32(file[16:], width)
		binary.BigEndian.PutUint32(file[20:], height)
		binary.BigEndian.PutUint32(file[29:], crc32.ChecksumIEEE(file[12:29]))
		return file
	}
	for want, answers := range map[string][]string{
		"no task gave":           {`{}`},
		"is not a file":          {`{"tile":3}`},
		"is not a PNG":           {answer([]byte("GIF89a and so on"), 0, 0)},
		"damaged":                {answer(claiming(9, 9), 0, 0)},
		`"left" is not a whole`:  {answer(dot(t, 0), -1, 0)},
		`"top" is not a whole`:   {answer(dot(t, 0), 0, 0.5)},
		"wide or high":           {answer(claiming(2_000_000, 1), 0, 0)},
		"would be 9001 by 9001":  {answer(dot(t, 0), 9000, 9000)},
		"would be 10000 by 9000": {answer(claiming(10000, 9000), 0, 0)},
		"overlap":                slices.Repeat([]string{answer(claiming(8000, 8000), 0, 0)}, 5),
	} {
		out, err := reduced(t, results.PNG, stitched, 1, answers...)
		refused(t, want, out, err)
	}
}
