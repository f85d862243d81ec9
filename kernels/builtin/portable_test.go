package builtin

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/covey-mesh/covey/kernels/internal/gotest"
)

// hashed is the code whose results feed a hash.
var hashed = []string{"./kernels/...", "./workpool/project/..."}

const faulty = "./kernels/builtin/testdata/faulty"

func watchHashed(t *testing.T) (root string) {
	root = gotest.Root(t)
	for _, pattern := range hashed {
		gotest.Watch(t, filepath.Join(root, strings.TrimSuffix(pattern, "...")))
	}
	return root
}

// fusions lists the implicit fused multiply-adds that the arm64 compiler makes.
func fusions(t *testing.T, root string, packages ...string) []string {
	// Unlike go build, go list -export compiles a program without linking it.
	args := append([]string{"list", "-export", "-gcflags=-d=fmahash=vy"}, packages...)
	out := gotest.Go(t, root, []string{"GOOS=linux", "GOARCH=arm64"}, args...)
	found := regexp.MustCompile(`(?m)^fmahash\d* triggered [^\s;]+`).FindAllString(out, -1)
	slices.Sort(found)
	return slices.Compact(found)
}

func TestNoImplicitFusedMultiplyAdd(t *testing.T) {
	root := watchHashed(t)
	for _, build := range []string{"first", "cached"} {
		if found := fusions(t, root, faulty); len(found) != 2 {
			t.Fatalf("the %s build shows %q, want the two planted fusions", build, found)
		}
	}
	for _, fusion := range fusions(t, root, hashed...) {
		t.Errorf("%s: write float64(x*y)+z", fusion)
	}
}

var (
	// exactMath matches what package math defines to the last bit.
	exactMath = regexp.MustCompile(`^(Abs|Ceil|Copysign|Dim|FMA|Float(32|64)(from)?bits|Floor|Frexp|Ilogb|Inf|IsInf|IsNaN|` +
		`Ldexp|Logb|Max\w*|Min\w*|Mod|Modf|NaN|Nextafter|Pow10|Remainder|Round|RoundToEven|Signbit|Sqrt\w*|Trunc|` +
		`E|Pi|Phi|Ln2|Ln10|Log2E|Log10E|Smallest\w*)$`)
	inexactImport = regexp.MustCompile(`^(math/cmplx|gonum\.org/)`)
	inexactRandom = regexp.MustCompile(`^(NormFloat64|ExpFloat64|NewZipf)$`)
)

// inexactUses lists the uses of library functions whose bits differ between devices.
func inexactUses(t *testing.T, root string, packages ...string) (uses []string) {
	args := append([]string{"list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`}, packages...)
	files := token.NewFileSet()
	for name := range strings.Lines(gotest.Go(t, root, nil, args...)) {
		if name = strings.TrimSpace(name); !strings.HasSuffix(name, ".go") {
			continue
		}
		file, err := parser.ParseFile(files, name, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		report := func(n ast.Node, what string) { uses = append(uses, files.Position(n.Pos()).String()+": "+what) }
		mathName := "math"
		for n := range ast.Preorder(file) {
			switch n := n.(type) {
			case *ast.ImportSpec:
				path, _ := strconv.Unquote(n.Path.Value)
				if path == "math" && n.Name != nil {
					mathName = n.Name.Name
				}
				if inexactImport.MatchString(path) {
					report(n, path)
				}
			case *ast.SelectorExpr:
				owner, _ := n.X.(*ast.Ident)
				if owner != nil && owner.Name == mathName && !exactMath.MatchString(n.Sel.Name) || inexactRandom.MatchString(n.Sel.Name) {
					report(n, n.Sel.Name)
				}
			}
		}
	}
	return uses
}

func TestNoLibraryMathsThatDiffersBetweenDevices(t *testing.T) {
	root := watchHashed(t)
	if uses := inexactUses(t, root, faulty); len(uses) != 3 {
		t.Fatalf("found %q, want the three planted uses", uses)
	}
	for _, use := range inexactUses(t, root, hashed...) {
		t.Errorf("%s differs between devices: use package detmath", use)
	}
}

func TestPinnedHashesHoldOnARM(t *testing.T) {
	root := watchHashed(t)
	for arch, path := range map[string]string{"arm64": "neon", "arm": "scalar"} {
		t.Run(arch, func(t *testing.T) {
			out := gotest.Emulated(t, filepath.Join(root, "kernels"), arch, "-v", ".", "./builtin", "./detmath", "./euler", "./lanes", "./spin", "./sum")
			for _, k := range All() {
				if want := "--- PASS: TestOutputsHashToThePinnedValue/" + k.Name + "/" + path; !strings.Contains(out, want) {
					t.Errorf("no %q in:\n%s", want, out)
				}
			}
			const reduced = "TestReducedBitsArePinned"
			if out := gotest.Emulated(t, root, arch, "-v", "-run", reduced, "./workpool/project/reduce"); !strings.Contains(out, "--- PASS: "+reduced) {
				t.Errorf("no %s in:\n%s", reduced, out)
			}
			out = gotest.Emulated(t, root, arch, "-v", "-run", "TestPinnedRounds", "./workpool/project/search")
			if !strings.Contains(out, "--- PASS: TestPinnedRounds") {
				t.Errorf("searches were not checked:\n%s", out)
			}
		})
	}
}
