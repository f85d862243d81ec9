package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/covey-mesh/covey/node"
	"github.com/covey-mesh/covey/workpool/project"
)

// shownVoters keeps a crowd from filling the terminal.
const shownVoters = 20

func (v *verify) show(w io.Writer, r node.Report) {
	if v.out != nil && v.out.stream != nil { // which has had the results
		columns := tabwriter.NewWriter(os.Stderr, 0, 0, 2, ' ', 0)
		defer columns.Flush()
		w = columns
	}
	s := r.Status
	if s.State == project.Running {
		s.State = "unfinished" // the file cannot say what has happened since
	}
	showStatus(w, s)
	if s.Quorum > 1 && s.Audits == nil { // or else it has been shown
		field(w, "assurance", strings.ReplaceAll(s.Assurance, ". ", ".\n"))
	}
	field(w, "mesh", r.Mesh)
	field(w, "publisher", invitee(r.PublishedBy.Invitee))
	label := "voters"
	for _, voter := range r.Voters[:min(len(r.Voters), shownVoters)] {
		field(w, label, describeVoter(voter))
		label = ""
	}
	if more := len(r.Voters) - shownVoters; more > 0 {
		field(w, "", fmt.Sprintf("and %d more, which --json lists", more))
	}
	field(w, "exported by", invitee(r.ExportedBy.Invitee)+", on "+r.ExportedBy.ID)
	field(w, "file", r.Root)
	field(w, "proofs", "Every byte, signature and vote in the file holds.")
	field(w, "recomputed", recomputed(r))
	switch {
	case v.want.Digest != "":
	case v.want.Project+v.want.Mesh == "":
		field(w, "caution", "Anyone can found a mesh and sign any results in it.\n"+
			"Compare the id, mesh or digest with a source that you trust: --project, --mesh and --digest do that.")
	case r.ExportedBy.ID != r.Publisher:
		field(w, "caution", "The publisher did not make this file, and whoever did could have left records out.\n"+
			"Compare the digest with a source that you trust: --digest does that.")
	}
}

// invitee quotes names, which are a member's own text.
func invitee(v node.Invitee) string {
	text := fmt.Sprintf("%q (key %.8s", v.Name, v.Key)
	if len(v.Via) > 0 {
		text += fmt.Sprintf(", invited by %q", v.Via[len(v.Via)-1])
	}
	if v.Open {
		text += ", an open invite"
	}
	return text + ")"
}

func describeVoter(v node.Voter) string {
	text := fmt.Sprintf("%s: %s from %s", invitee(v.Invitee), counted(v.Votes, "vote"), counted(uint64(v.Devices), "device"))
	if v.Excluded > 0 {
		text += fmt.Sprintf("; %s excluded for a wrong result", counted(uint64(v.Excluded), "device"))
	}
	if v.Revoked {
		text += "; revoked"
	}
	return text
}

func recomputed(r node.Report) string {
	text := ""
	if r.Recomputed > 0 {
		text = fmt.Sprintf("%s of %s on this device, with the same outputs", number(r.Recomputed), counted(r.Verified, "block"))
	} else if r.Verified > 0 {
		text = "nothing: --recompute checks the outputs themselves"
	}
	if text = cmp.Or(text, "nothing"); r.ReusedTasks > 0 {
		text += "\nReused results are never computed again. They rest on the publisher's word."
	}
	return text
}
