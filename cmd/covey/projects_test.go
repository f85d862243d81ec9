package main

import (
	"strings"
	"testing"

	"github.com/covey-mesh/covey/workpool/project"
)

func TestStatusSaysWhyAProjectHalted(t *testing.T) {
	var shown strings.Builder
	showStatus(&shown, project.Status{State: project.Halted, WaitingFor: "nothing: its tasks fail"})
	newDesk(t).contains(strings.Join(strings.Fields(shown.String()), " "), "because its tasks fail")
}
