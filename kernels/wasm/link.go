package wasm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tetratelabs/wazero/api"

	"github.com/covey-mesh/covey/kernels/wasm/internal/rewrite"
	"github.com/covey-mesh/covey/kernels/wasm/internal/wasi"
)

const startExport, stepExport = "_start", "covey_step"

var stepsImport = rewrite.Import{Module: "covey", Name: "steps"}

// errSteps unwinds the guest's main function, which leaves its memory and globals as they are.
var errSteps = errors.New("the guest asked for steps")

// offered is all that a guest can import.
var offered = sync.OnceValue(func() map[rewrite.Import]wasi.Function {
	all := map[rewrite.Import]wasi.Function{stepsImport: {Call: func(*wasi.System, []uint64) { panic(errSteps) }}}
	for name, f := range wasi.Functions() {
		all[rewrite.Import{Module: wasi.Module, Name: name}] = f
	}
	return all
})

type systemKey struct{}

func checkImports(imports []rewrite.Import) error {
	for _, needed := range imports {
		if needed.Module == "gojs" || needed.Module == "go" {
			return errors.New("it was built with GOOS=js: build it with GOOS=wasip1")
		}
		if _, ok := offered()[needed]; !ok {
			return fmt.Errorf("it imports %.80q, and the sandbox offers only WASI preview 1", needed.Module+"."+needed.Name)
		}
	}
	return nil
}

func valueTypes(letters string) (types []api.ValueType) {
	for _, letter := range letters {
		types = append(types, map[rune]api.ValueType{'i': api.ValueTypeI32, 'I': api.ValueTypeI64}[letter])
	}
	return types
}

func hasType(f api.FunctionDefinition, params, results string) bool {
	return f != nil && slices.Equal(f.ParamTypes(), valueTypes(params)) && slices.Equal(f.ResultTypes(), valueTypes(results))
}

// link gives the runtime the functions that the module imports, and reports
// whether it may run in steps.
func (m *Module) link() (steps bool, err error) {
	byModule := map[string]map[string]wasi.Function{wasi.Module: {}, stepsImport.Module: {}}
	for _, needed := range m.code.ImportedFunctions() {
		module, name, _ := needed.Import()
		f := offered()[rewrite.Import{Module: module, Name: name}]
		if !hasType(needed, f.Params, f.Results) {
			return false, fmt.Errorf("it imports %s.%s with the wrong type", module, name)
		}
		byModule[module][name] = f
	}
	steps = len(byModule[stepsImport.Module]) > 0
	switch exports := m.code.ExportedFunctions(); {
	case !hasType(exports[startExport], "", ""):
		return false, errors.New("it does not export _start: build a program with a main function, not a library")
	case steps && !hasType(exports[stepExport], "", "i"):
		return false, errors.New("it imports covey.steps, but does not export covey_step() -> i32")
	}
	for module, functions := range byModule {
		host := m.runtime.NewHostModuleBuilder(module)
		for name, f := range functions {
			call := func(ctx context.Context, stack []uint64) { f.Call(ctx.Value(systemKey{}).(*wasi.System), stack) }
			host.NewFunctionBuilder().WithGoFunction(api.GoFunc(call), valueTypes(f.Params), valueTypes(f.Results)).Export(name)
		}
		if _, err := host.Instantiate(context.Background()); err != nil {
			return false, err
		}
	}
	return steps, nil
}
