package sheet

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/covey-mesh/covey/kernels"
)

func scan(file string, o Options) (*Sheet, error) {
	if o.Column == nil {
		o.Column = func(name string) (Column, error) { return Column{Name: name}, nil }
	}
	return Scan(func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(file)), nil }, o)
}

func read(file string, o Options) (*kernels.Table, error) {
	s, err := scan(file, o)
	if err != nil {
		return nil, err
	}
	all := kernels.NewTable(s.Fields, 0)
	for piece, err := range s.Read(64) {
		if err != nil {
			return nil, err
		}
		all.Append(piece)
	}
	return all, nil
}

// shown prints each column's name, type and values, or the error.
func shown(file string, o Options) string {
	t, err := read(file, o)
	if err != nil {
		return err.Error()
	}
	var columns []string
	for _, c := range t.Columns {
		values := slices.Repeat([]string{"null"}, t.Rows)
		for row := range t.Rows {
			if t.Has(&c, row) {
				values[row] = string(c.AppendJSON(nil, row))
			}
		}
		columns = append(columns, fmt.Sprint(c.Name, " ", c.Type, values))
	}
	return strings.Join(columns, " ")
}

const clean = "name,x,n,ok,day\nZoë,1.5,10,true,2024-01-15\nBo b,-2.25,2000,false,2024-02-03\nAl,1234.5,3,true,2024-03-28\n"

func TestWaysToSaveATable(t *testing.T) {
	const want = `name text["Zoë" "Bo b" "Al"] x float[1.5 -2.25 1234.5] n int[10 2000 3] ok bool[true false true] day text["2024-01-15" "2024-02-03" "2024-03-28"]`
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	dates := func(a, b, c string) string { return with("2024-01-15", a, "2024-02-03", b, "2024-03-28", c) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(with(",", "\t", "\n", "\r\n"))
	for name, file := range map[string]string{
		"clean":            clean,
		"BOM":              "\ufeff" + clean,
		"UTF-16":           utf16,
		"CR":               with("\n", "\r"),
		"CR CR LF":         with("\n", "\r\r\n"),
		"no last line end": strings.TrimSpace(clean),
		"bars":             with(",", "|"),
		"sep line":         "sep=~\n" + with(",", "~"),
		"quotes":           `"` + strings.TrimSuffix(with(",", `", "`, "\n", "\"\n\""), `"`),
		"spaces":           with(",", " ,\u00a0 "),
		"empty rows":       with("\n", "\n,,,,\n  \n"),
		"empty columns":    with("\n", strings.Repeat(",", 16_000)+"\n"),
		"empty first":      "," + with("\n", "\n,"),
		"title":            "Survey, March\n\n" + clean,
		"padded title":     "Survey,,,,\n" + clean,
		"notes":            "Exported by,Ann\nRows,3\nDate,2024-05-05\nSource,lab\n\n" + clean,
		"comments":         "# made by hand\n# " + clean,
		"group names":      ",Measured,,Other,\n" + clean,
		"decimal comma":    with(",", ";", ".", ","),
		"quoted commas":    with("1.5", `"1,5"`, "-2.25", `"-2,25"`, "1234.5", `"1234,5"`),
		"thousands commas": with("2000", `"2,000"`, "1234.5", `"1,234.5"`),
		"thousands points": with(",", ";", "2000", "2.000", "1234.5", "1.234,5", ".", ","),
		"thousands spaces": with(",", ";", "2000", "2\u202f000", "1234.5", "1\u00a0234,5", ".", ","),
		"apostrophes":      with("2000", "2'000", "1234.5", "1’234.5"),
		"exponents":        with("1.5", "1.50E+00", "1234.5", "1.2345D+03"),
		"typography":       with("1.5", "１．５", "-2.25", "−2.25", "ë", "e\u0308"),
		"capitals":         with("true", "TRUE", "false", "Falsch"),
		"day first":        dates("15/01/2024", "03/02/2024", "28/03/2024"),
		"month first":      dates("1/15/2024", "2/3/2024", "3/28/2024"),
		"other dates":      dates("2024/1/15", "3.2.2024", "28-Mar-2024"),
		"months by name":   dates("15 Jan 2024", `"February 3, 2024"`, "28. March 2024"),
	} {
		if got := shown(file, Options{}); got != want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestValues(t *testing.T) {
	for file, want := range map[string]string{
		"zip\n01234\n99501":                    `zip text["01234" "99501"]`,
		"id\n1\n9223372036854775808":           `id text["1" "9223372036854775808"]`,
		"id\n9007199254740993":                 `id int[9007199254740993]`,
		"m\n0.5\n2000000000000000000000":       `m float[0.5 2e+21]`,
		"x,land\n1,NA\nNA,DE\n,\n#N/A,\n4,FR":  `x int[1 null null 4] land text["NA" "DE" null "FR"]`,
		"x\n1\nNaN\n-inf":                      `x float[1 "NaN" "-Infinity"]`,
		"who\nNan\nBob":                        `who text["Nan" "Bob"]`,
		"x\n1.234\n2.500":                      `x float[1.234 2.5]`,
		"x\n1,5\n2,25":                         `x float[1.5 2.25]`,
		"x,y\n1,2\n\n3,4":                      `x int[1 3] y int[2 4]`,
		"a,b\nu,v\n\nw,x\ny,z":                 `a text["u" "w" "y"] b text["v" "x" "z"]`,
		"Title\n\nx\n1\n2":                     `x int[1 2]`,
		"By,Ann\n\nx,y\n1,2":                   `x int[1] y int[2]`,
		",x\n0,5\n1,6":                         `index text["0" "1"] x int[5 6]`,
		"text\nGood, yes\nBad\nNo, no, no":     `text text["Good, yes" "Bad" "No, no, no"]`,
		"text\n\"a,\r\n\"\"b\"\"\"\n42\nc":     `text text["a,\u000a\"b\"" "42" "c"]`,
		"n\tt\n1\t\"Yes\" he said\n2\t5\" pin": `n int[1 2] t text["\"Yes\" he said" "5\" pin"]`,
		"a\tb\tc\n\t1\t\nx\t2\ty":              `a text[null "x"] b int[1 2] c text[null "y"]`,
		"t\n1/31/2024 14:05\n2/1/2024 9:00":    `t text["2024-01-31 14:05" "2024-02-01 9:00"]`,
		"t\n2024-01-31T14:05:00Z":              `t text["2024-01-31T14:05:00Z"]`,
		"v\n1.2.3\n10.0.0.1":                   `v text["1.2.3" "10.0.0.1"]`,
	} {
		if got := shown(file, Options{}); got != want {
			t.Errorf("%q:\ngot  %s\nwant %s", file, got, want)
		}
	}
}

// Each doubt gets a message with its line and value, and the option that it names settles it.
func TestDoubts(t *testing.T) {
	for _, c := range []struct {
		file, message string
		fix           Options
		want          string
	}{
		{"a;b\n1.234;1", `line 2: "1.234" in the column "a" could hold a fraction or thousands`, Options{Decimal: ","}, "a int[1234] b int[1]"},
		{"a,b\n\"1,234\",1", `table.decimal`, Options{Decimal: ","}, "a float[1.234] b int[1]"},
		{"a,b\n\"1,2\",1.5", `only with a decimal comma`, Options{Text: []string{"A"}}, `a text["1,2"] b float[1.5]`},
		{"d\n01/02/2024", `line 2: "01/02/2024" in the column "d" could have its day`, Options{Dates: MonthFirst}, `d text["2024-01-02"]`},
		{"d\n13/02/2024\n02/13/2024", `line 3: "02/13/2024"`, Options{Text: []string{"d"}}, `d text["13/02/2024" "02/13/2024"]`},
		{"x\n1\nca. 2\n3", `line 3: "ca. 2" in the column "x" is not a number`, Options{Text: []string{"x"}}, `x text["1" "ca. 2" "3"]`},
		{"x\n5%", `"5%" in the column "x" is not a plain number`, Options{Text: []string{"x"}}, `x text["5%"]`},
		{"k,x\na,1\nTotal,1", `line 3: "Total" starts what looks like a row of totals`, Options{Text: []string{"k"}}, `k text["a" "Total"] x int[1 1]`},
		{"land,2019\nDE,5", `line 1: "2019" looks like a value`, Options{Header: 1}, `land text["DE"] 2019 int[5]`},
		{"Staff\nname,city\nA,B", `table.header = 1 or table.header = 2`, Options{Header: 2}, `name text["A"] city text["B"]`},
		{"text\nGood, yes\nBad, no", `could be the header or a title`, Options{Header: 1}, `text text["Good, yes" "Bad, no"]`},
		{"a,b\n1,Zo\xeb \x80", `line 2: "Zo\xeb \x80" is not UTF-8`, Options{Encoding: "windows-1252"}, `a int[1] b text["Zoë €"]`},
	} {
		if got := shown(c.file, Options{}); !strings.Contains(got, c.message) {
			t.Errorf("%q:\ngot  %s\nwant %s", c.file, got, c.message)
		}
		if got := shown(c.file, c.fix); got != c.want {
			t.Errorf("%q with %+v:\ngot  %s\nwant %s", c.file, c.fix, got, c.want)
		}
	}
}

func TestMistakes(t *testing.T) {
	many := strings.Repeat("1,2\n", 300_000)
	for file, want := range map[string]string{
		"":                                      "the file is empty",
		"a,b\n,\n":                              "line 1: the header has no rows",
		"PK\x03\x04":                            "a workbook",
		"1,2\n3,4":                              "add a header",
		"a,a\n1,2":                              `columns 1 and 2 are both "a"`,
		"a,,c\n1,2,3":                           `line 2: "2" is in column 2, which has no name`,
		"a,b\n1,2,5\n3,4,5":                     `line 2: "5" is in cell 3`,
		"a,b\n\"x\ny\",2\n3":                    `line 4: the row that starts with "3" has 1 of the header's 2 cells`,
		"a,b\nm,kg\n1,2\n3,4":                   "delete the line if it holds units",
		"a,b\n1,(2)\n3,(4)":                     `line 2: "(2)"`,
		"a\ntrue\nfalse\nmaybe":                 `line 4: "maybe" in the column "a" is not true or false`,
		"a\n1e999":                              "not a finite number",
		"a,b\n1,\"x\n2,y\n":                     "line 2: the quote that starts",
		"a,b\n1,\"x\n2,\"y\"\n":                 "line 2: text follows the closing quote",
		"a,b\n" + many + "1,x":                  `line 300002: "x"`,
		"a,b\n1,\"" + many + many + many + many: "line 2: the row is over the limit of 4 MiB",
		"a\n" + strings.Repeat("x", maxCellBytes+1): "over the limit of 1 MiB",
		strings.Repeat("a,", MaxColumns) + "a\n1":   "limit of 500 columns",
	} {
		if got := shown(file, Options{}); !strings.Contains(got, want) {
			t.Errorf("%.50q:\ngot  %.300s\nwant %s", file, got, want)
		}
	}
}

func TestDeclaredColumns(t *testing.T) {
	known := map[string]Column{
		"n": {Type: kernels.Int, Required: true}, "x": {Type: kernels.Float, Required: true, Default: 0.5}, "b": {Type: kernels.Bool}, "s": {Type: kernels.Text},
	}
	o := Options{Column: func(name string) (Column, error) {
		c := known[name]
		c.Name = name
		return c, nil
	}}
	for file, want := range map[string]string{
		"n,x,b,s\n007,1,yes,1.50\n1e6,,0,NA\n12.0,2,,": `n int[7 1000000 12] x float[1 0.5 2] b bool[true false null] s text["1.50" "NA" null]`,
		"n\n9007199254740993.0":                        `n int[9007199254740993]`,
		"n\n1.5":                                       `line 2: "1.5" in the column "n" is not a whole number`,
		"n,x\n,1":                                      `line 2: "" in the column "n" is no value`,
		"x\n1\ninf":                                    `line 3: "inf" in the column "x" is not a finite number`,
	} {
		if got := shown(file, o); !strings.HasPrefix(got, want) {
			t.Errorf("%q:\ngot  %s\nwant %s", file, got, want)
		}
	}
}

func TestTypesComeFromEveryRow(t *testing.T) {
	s, err := scan("a,b\n"+strings.Repeat("1,2\n", 400_000)+"1.5,02\n", Options{})
	if err != nil || s.Fields[0].Type != kernels.Float || s.Fields[1].Type != kernels.Text || s.Rows != 400_001 {
		t.Errorf("got %+v, %v", s, err)
	}
}

// The file is several buffers long, so rows and quotes straddle their ends.
func TestReadsWhatEncodingCSVWrites(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("ab,;\t\"\n é")
	var file bytes.Buffer
	w := csv.NewWriter(&file)
	w.UseCRLF = true
	_ = w.Write([]string{"u", "v"})
	var want [2][]string
	for row := range 60_000 {
		for i := range want {
			text := make([]rune, random.IntN(30))
			if row == 30_000 {
				text = make([]rune, 600_000)
			}
			for j := range text {
				text[j] = letters[random.IntN(len(letters))]
			}
			want[i] = append(want[i], strings.TrimSpace(string(text)+"z"))
		}
		_ = w.Write([]string{want[0][row], want[1][row]})
	}
	w.Flush()
	got, err := read(file.String(), Options{})
	if err != nil || !slices.Equal(got.Columns[0].Texts, want[0]) || !slices.Equal(got.Columns[1].Texts, want[1]) {
		t.Errorf("the cells differ, or %v", err)
	}
}

func TestFloatsHaveTheBitsOfTheirLiterals(t *testing.T) {
	random, cells := rand.New(rand.NewPCG(3, 4)), []string{"x", "-0.0"}
	for range 50_000 {
		cells = append(cells, strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(12)), 'f', random.IntN(16), 64))
	}
	got, err := read(strings.Join(cells, "\n"), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for row, v := range got.Columns[0].Floats {
		if want, _ := strconv.ParseFloat(cells[row+1], 64); math.Float64bits(v) != math.Float64bits(want) {
			t.Fatalf("%s became %v", cells[row+1], v)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(clean)
	f.Add("T\n\n;x;d\n\"a\"\"\";1.234,5e3;3 Jan 2024 1:2\n")
	f.Fuzz(func(t *testing.T, file string) {
		if table, err := read(file, Options{}); err == nil {
			for i := range table.Columns {
				table.Columns[i].Name = fmt.Sprint("c", i)
			}
			if _, err := kernels.Unpack(table.Pack(nil)); err != nil || table.Rows == 0 {
				t.Errorf("%d rows, %v", table.Rows, err)
			}
		}
	})
}
