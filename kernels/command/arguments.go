package command

import (
	"slices"
	"strings"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/kernels/jsonl"
)

// maxArguments bounds the bytes of a command with its values in place. Every system allows that many.
const maxArguments = 30_000

// PerTask reports whether a command's arguments hold {name} of an input.
func PerTask(command []string, inputs *kernels.Table) bool {
	return slices.ContainsFunc(inputs.Columns, func(c kernels.Column) bool {
		return slices.ContainsFunc(command, func(argument string) bool { return strings.Contains(argument, "{"+c.Name+"}") })
	})
}

// Fill puts the values of the first task in place. An error is a kernels.Crash.
func Fill(command []string, inputs *kernels.Table) ([]string, error) {
	var pairs []string
	size := len(strings.Join(command, " "))
	for i, c := range inputs.Columns {
		name, value := "{"+c.Name+"}", jsonl.Plain(&inputs.Columns[i], 0)
		pairs = append(pairs, name, value)
		for _, argument := range command {
			size += strings.Count(argument, name) * (len(value) - len(name))
		}
	}
	if size > maxArguments {
		return nil, kernels.Crash("the command's arguments are over 30,000 bytes: read long inputs from standard input")
	}
	filled, values := make([]string, len(command)), strings.NewReplacer(pairs...)
	for i, argument := range command {
		if filled[i] = values.Replace(argument); strings.Contains(filled[i], "\x00") {
			return nil, kernels.Crash("an argument cannot hold a zero byte: read that input from standard input")
		}
	}
	return filled, nil
}
