package results

import (
	"encoding/json"
	"strings"

	"github.com/covey-mesh/covey/kernels"
	"github.com/covey-mesh/covey/workpool/project"
)

// maxShownInput is the most bytes that a Failure keeps of each text among its inputs.
const maxShownInput = 2000

// Failures is the first of a project's failed tasks.
type Failures struct {
	Count uint64    `json:"failed_tasks" doc:"All of the tasks whose verified result is an error."`
	First []Failure `json:"failures" doc:"The first of them, in task order."`
}

// Failure is a task whose result is an error.
type Failure struct {
	Task   uint64          `json:"task"`
	Input  json.RawMessage `json:"input" doc:"An object, as in JSONL results. Text is cut after 2,000 bytes."`
	Error  Text            `json:"error"`
	Stderr Text            `json:"stderr" doc:"The end of its standard error, if that was kept. It is not verified."`
}

// Text is a peer's text, whose JSON is safe for a terminal.
type Text string

// MarshalJSON escapes more than package json would.
func (t Text) MarshalJSON() ([]byte, error) { return kernels.AppendJSONText(nil, string(t)), nil }

// FirstFailures finds the first of the count failures that a set holds, and reads no further.
func FirstFailures(set Set, count uint64, limit int) (Failures, error) {
	f := Failures{First: []Failure{}}
	if limit = int(min(uint64(limit), count)); limit > 0 {
		for c, err := range set.Chunks {
			if err == nil {
				err = f.Add(set.Map, c, limit)
			}
			if err != nil {
				return f, err
			}
			if len(f.First) == limit {
				break
			}
		}
	}
	f.Count = count
	return f, nil
}

// Add counts a chunk's failures, and keeps them until it has limit.
func (f *Failures) Add(p *project.Map, c Chunk, limit int) error {
	for row, message := range c.Outputs.Errors {
		if message == "" {
			continue
		}
		if f.Count++; len(f.First) >= limit {
			continue
		}
		task := c.First + uint64(row)
		in, err := p.Inputs(task, task+1)
		if err != nil {
			return err
		}
		failure := Failure{Task: task, Input: inputObject(in), Error: Text(message)}
		for _, log := range c.Logs {
			if log.Row == row {
				failure.Stderr = Text(log.Text)
			}
		}
		f.First = append(f.First, failure)
	}
	return nil
}

func inputObject(in *kernels.Table) []byte {
	in = in.Slice(0, 1)
	for i := range in.Columns {
		if c := &in.Columns[i]; c.Type == kernels.Text && len(c.Texts[0]) > maxShownInput {
			c.Texts = []string{strings.ToValidUTF8(c.Texts[0][:maxShownInput], "") + "…"}
		}
	}
	s := style{json: true}
	return endObject(s.appendRow(nil, s.slots(nil, in), 0), 0)
}
