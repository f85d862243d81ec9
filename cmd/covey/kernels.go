package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app"
	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

func kernelsCommand() *cobra.Command {
	return reports(&cobra.Command{
		Use:   "kernels [NAME]",
		Short: "List the built-in kernels, or show one's parameters",
		Long:  "List the built-in kernels, or show one's parameters, units, defaults and outputs. Needs no node.",
		Example: `  covey kernels
  covey kernels whitedwarf`,
	}, func(args []string) (any, error) {
		if len(args) == 0 {
			return app.Kernels(), nil
		}
		return kernelNamed(args[0])
	}, func(w io.Writer, found any) {
		if k, ok := found.(*kernels.Kernel); ok {
			showKernel(w, k)
			return
		}
		for _, k := range app.Kernels() {
			summary, _, _ := strings.Cut(k.Doc, ". ")
			row(w, k.Name, strings.TrimSuffix(summary, "."))
		}
	})
}

func kernelNamed(name string) (*kernels.Kernel, error) {
	var names []string
	for _, k := range app.Kernels() {
		if strings.EqualFold(k.Name, name) {
			return k, nil
		}
		names = append(names, k.Name)
	}
	return nil, misuse("unknown kernel %.40q%s", name, project.Advice(name, names))
}

func showKernel(w io.Writer, k *kernels.Kernel) {
	fmt.Fprintf(w, "%s, revision %d\n%s\n\n", k.Name, k.Revision, k.Doc)
	row(w, "PARAMETER", "TYPE", "UNIT", "DEFAULT", "MEANING")
	for _, p := range k.Params {
		fallback := ""
		if p.Required {
			fallback = "required"
		} else if p.Default != nil {
			fallback = fmt.Sprint(p.Default)
		}
		row(w, p.Name, string(p.Type), p.Unit, fallback, p.Doc)
	}
	if k.AnyNumbers {
		row(w, "any name", "number", "", "", "")
	}
	row(w)
	row(w, "OUTPUT", "TYPE", "UNIT", "MEANING")
	for _, f := range k.Outputs {
		row(w, f.Name, string(f.Type), f.Unit, f.Doc)
	}
}
