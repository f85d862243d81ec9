package main

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

// usageError is a mistake in the command line or in a project file.
type usageError struct{ error }

func (e usageError) Error() string { return strings.TrimSpace(e.error.Error()) }

func misuse(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func exitCode(err error) int {
	_, misused := errors.AsType[usageError](err)
	if r, ok := errors.AsType[*node.Refusal](err); ok {
		misused = r.Cause == node.BadInput
	}
	if p, ok := errors.AsType[*client.Problem](err); ok {
		misused = slices.Contains([]int{http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusRequestHeaderFieldsTooLarge}, p.Status)
	}
	if misused {
		return 2
	}
	return 1
}

// asInUse accepts the arguments that a command's Use line names. One in brackets may be left out.
func asInUse(cmd *cobra.Command, args []string) error {
	names := strings.Fields(cmd.Use)[1:]
	if len(args) > len(names) {
		return fmt.Errorf("unexpected argument %.40q; usage: %s", args[len(names)], cmd.UseLine())
	}
	for i, name := range names {
		if missing := i >= len(args) || strings.TrimSpace(args[i]) == ""; missing && name[0] != '[' {
			return fmt.Errorf("%s is missing; usage: %s", name, cmd.UseLine())
		}
	}
	return nil
}

func explainFlag(cmd *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		wanted := map[string]string{"int": "a whole number", "bool": "true or false"}[bad.GetFlag().Value.Type()]
		return fmt.Errorf("--%s %.40q is not %s", bad.GetFlag().Name, bad.GetValue(), wanted)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
		typed := unknown.GetSpecifiedShortnames()
		if typed == "" {
			typed = unknown.GetSpecifiedName()
		}
		if likely := project.Suggest(typed, names); likely != "" {
			return fmt.Errorf("%w; did you mean --%s?", err, likely)
		}
	}
	return fmt.Errorf("%w; `%s --help` lists the flags", err, cmd.CommandPath())
}

func checkCount(flag string, value, most int) error {
	if value < 1 || value > most {
		return misuse("%s %d is not from 1 to %d", flag, value, most)
	}
	return nil
}
