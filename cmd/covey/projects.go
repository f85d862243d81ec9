package main

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/covey-mesh/covey/app/client"
	"github.com/covey-mesh/covey/workpool/project"
)

const aboutProject = "\nPROJECT is an ID, a unique prefix of one, or a name."

func projectsCommand() *cobra.Command {
	return asksNode(&cobra.Command{
		Use:   "projects",
		Short: "List the projects, the newest first",
		Example: `  covey projects
  covey projects --json | jq -r '.[] | select(.state == "running") | .id'`,
	}, (*client.Client).Projects, func(w io.Writer, all []project.Status) {
		if len(all) == 0 {
			note("There are no projects. `covey publish FILE` starts one.")
			return
		}
		row(w, "ID", "STATE", "VERIFIED", "TASKS", "NAME")
		for _, s := range all {
			state := string(s.State)
			if s.State == project.Running && s.WaitingFor != "" {
				state = "waiting"
			}
			if s.Evicted {
				state = "evicted"
			}
			row(w, s.ID, state, percent(s.Verified, s.Blocks), number(s.Tasks), s.Name)
		}
	})
}

func statusCommand() *cobra.Command {
	return asksAbout(&cobra.Command{
		Use:   "status PROJECT",
		Short: "Show a project's progress, and what it is waiting for",
		Long:  "Show a project's progress, and what it is waiting for." + aboutProject,
		Example: `  covey status "White dwarf collisions"
  covey status survey --json | jq -r .digest`,
	}, (*client.Client).Status, showStatus)
}

func showStatus(w io.Writer, s project.Status) {
	ifAny := func(label string, n uint64, noun, rest string) {
		if n > 0 {
			field(w, label, counted(n, noun)+rest)
		}
	}
	field(w, "name", s.Name)
	field(w, "description", s.Description)
	field(w, "id", s.ID)
	field(w, "published", s.Created.Local().Format(time.DateTime)+" by "+s.Publisher)
	field(w, "work", fmt.Sprintf("%s of %s, %s to a block", counted(s.Tasks, "task"), s.Kernel, number(s.BlockSize)))
	ifAny("reused", s.ReusedTasks, "task", " with a result kept from an earlier project")
	if s.Rounds > 1 {
		field(w, "rounds", fmt.Sprint(s.Rounds))
	}
	if s.Search != nil {
		field(w, "search", s.Search.String())
	}
	field(w, "state", string(s.State))
	if s.Evicted {
		field(w, "evicted", "to keep within the disk budget: `covey results` fetches it again")
	}
	if s.State == project.Running {
		field(w, "waiting for", s.WaitingFor)
		field(w, "devices", fmt.Sprint(s.Devices))
		if !strings.Contains(s.WaitingFor, s.Absent) {
			field(w, "", s.Absent)
		}
	} else {
		field(w, "because", strings.TrimPrefix(s.WaitingFor, "nothing: "))
	}
	field(w, "verified", fmt.Sprintf("%s of %s (%s)", number(s.Verified), counted(s.Blocks, "block"), percent(s.Verified, s.Blocks)))
	ifAny("", s.Verified-s.Ruled-s.SingleVote, "block", fmt.Sprintf(" by a quorum of %d", s.Quorum))
	ifAny("", s.SingleVote, "block", " on one vote, with no quorum")
	ifAny("", s.Ruled, "block", " ruled by the publisher alone")
	if s.Quorum == 1 || s.Audits != nil {
		field(w, "assurance", strings.ReplaceAll(s.Assurance, ". ", ".\n"))
	}
	ifAny("mismatched", s.Mismatched, "block", " on which some vote disagreed")
	ifAny("disputed", s.Disputed, "block", " in need of the publisher's ruling")
	ifAny("failed", s.FailedTasks, "task", " with an error as the result: `covey failures` shows why")
	ifAny("computed", s.Computed, "block", ", repeats included")
	field(w, "digest", s.Digest)
}

// percent rounds down, so that 100% means all.
func percent(part, whole uint64) string {
	if part == whole {
		return "100%" // even of nothing, when every result was reused
	}
	return fmt.Sprintf("%d%%", 100*part/whole)
}

func cancelCommand() *cobra.Command {
	return asksAbout(&cobra.Command{
		Use:     "cancel PROJECT",
		Short:   "End a project for everyone",
		Long:    "End a project for everyone. Its publisher or a steward may. What was verified stays." + aboutProject,
		Example: "  covey cancel survey\n  covey results survey --partial",
	}, (*client.Client).Cancel, func(_ io.Writer, o client.Outcome) {
		if o.Blocks == 0 {
			note("Cancelled %s, of which this node has no copy.", o.ID)
			return
		}
		note("Cancelled %q, with %s of %s verified.", o.Name, number(o.Verified), counted(o.Blocks, "block"))
		if !o.Delivered {
			note("No second node knows yet, so keep this one running.")
		}
	})
}

func removeCommand() *cobra.Command {
	return asksAbout(&cobra.Command{
		Use:     "remove PROJECT",
		Short:   "Delete this node's copy of a project",
		Long:    "Delete this node's copy of a project, for good. Other nodes go on computing it, and keep their copies until they need the room." + aboutProject,
		Example: "  covey remove survey",
	}, (*client.Client).Remove, func(_ io.Writer, s project.Status) {
		note("Removed %q from this node.", s.Name)
		if s.State == project.Running {
			note("Other nodes go on computing it. Its publisher can end that with `covey cancel %s`.", s.ID)
		}
	})
}
