package wasm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/covey-mesh/covey/kernels"
)

const (
	describeVariable  = "COVEY_DESCRIBE"
	maxDeclaration    = 1 << 20
	defaultCheckpoint = 30 * time.Second
)

var errEnough = errors.New("the first line is over")

// firstLine ends a guest once it has written a line, or too much for one.
type firstLine struct{ text []byte }

func (f *firstLine) Write(p []byte) (int, error) {
	line, _, ended := bytes.Cut(p[:min(len(p), maxDeclaration-len(f.text))], []byte("\n"))
	if f.text = append(f.text, line...); ended || len(f.text) == maxDeclaration {
		return 0, errEnough
	}
	return len(p), nil
}

// Declaration starts the module to ask what it declares. One that does not
// answer takes any parameters, and has the default limits. The files are as in
// kernels.Start, for a main function that reads them before it calls an SDK.
func (m *Module) Declaration(files map[string]string) (*kernels.Declaration, error) {
	if !m.mayDeclare {
		files = nil // a plain program could spend long on them, for nothing
	}
	var line firstLine
	// Its static data may need the memory that it is about to declare.
	memory := m.initial + uint64(max(m.limits.Memory, kernels.DefaultLimits.Memory))
	err := m.run(kernels.Start{Stdin: strings.NewReader(""), Stdout: &line, Stderr: io.Discard, Files: files}, memory, describeVariable+"=1")
	if _, crashed := err.(kernels.Crash); err != nil && err != errEnough && !crashed {
		return nil, err
	}
	d := &kernels.Declaration{Limits: kernels.DefaultLimits}
	if m.resumable {
		d.Limits.Checkpoint = defaultCheckpoint
	}
	if !bytes.HasPrefix(bytes.Join(bytes.Fields(line.text), nil), []byte(`{"covey":`)) {
		return d, nil
	}
	if err := declare(d, line.text); err != nil {
		return nil, fmt.Errorf("the kernel's declaration is wrong: %w", err)
	}
	return d, nil
}

func declare(d *kernels.Declaration, line []byte) error {
	var said struct {
		Covey struct {
			Params                                    []kernels.Param
			Time, Memory, Output, Retries, Checkpoint *float64
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(line))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&said); err != nil {
		return err
	}
	c, limits := &said.Covey, &d.Limits
	d.Params = c.Params
	return errors.Join(
		checkParams(d.Params),
		setLimit(&limits.Time, "time", c.Time, 1e9, 1),
		setLimit(&limits.Memory, "memory", c.Memory, 1, 1),
		setLimit(&limits.Output, "output", c.Output, 1, 1),
		setLimit(&limits.Retries, "retries", c.Retries, 1, 0),
		setLimit(&limits.Checkpoint, "checkpoint", c.Checkpoint, 1e9, 0),
	)
}

func setLimit[T ~int | ~int64](limit *T, name string, said *float64, scale, least float64) error {
	if said == nil {
		return nil
	}
	v := math.Round(*said * scale)
	if v < least || v > 1<<62 || float64(T(v)) != v {
		return fmt.Errorf("%s cannot be %v", name, *said)
	}
	*limit = T(v)
	return nil
}

// checkParams also gives each default the Go type of its parameter.
func checkParams(params []kernels.Param) error {
	if len(params) > kernels.MaxColumns {
		return fmt.Errorf("it has more than %d parameters", kernels.MaxColumns)
	}
	seen := map[string]bool{"": true}
	for i := range params {
		p := &params[i]
		if seen[p.Name] {
			return fmt.Errorf("the parameter name %.80q is empty or repeated", p.Name)
		}
		seen[p.Name] = true
		var typed any
		var err error
		number, _ := p.Default.(json.Number)
		fits := true
		switch p.Type {
		case kernels.Float:
			typed, err = number.Float64()
		case kernels.Int:
			typed, err = number.Int64()
		case kernels.Bool:
			typed, fits = p.Default.(bool)
		case kernels.Text:
			typed, fits = p.Default.(string)
		default:
			return fmt.Errorf("parameter %.80q has the type %.80q, and not float, int, bool or text", p.Name, p.Type)
		}
		if p.Default == nil {
			continue
		}
		if p.Default = typed; err != nil || !fits {
			return fmt.Errorf("the default of parameter %.80q is not of type %s", p.Name, p.Type)
		}
	}
	return nil
}
