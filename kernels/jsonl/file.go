package jsonl

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/covey-mesh/covey/kernels"
)

// file turns a JSON value into a file, if it stands for one.
func (o *Outputs) file(m *member) error {
	// The keys are sorted, so most other values are passed over unread.
	if !strings.HasPrefix(m.text, `{"base64":"`) && (o.Folder == nil || !strings.HasPrefix(m.text, `{"file":"`)) {
		return nil
	}
	keys, err := parse(nil, []byte(m.text), 0)
	var name string
	if err == nil && len(keys) == 2 && string(keys[1].name) == "name" && keys[1].kind == kernels.Text {
		name = keys[1].text
	} else if len(keys) != 1 || string(keys[0].name) != "file" {
		return nil
	}
	var content []byte
	if source := keys[0].text; string(keys[0].name) == "base64" {
		if content, err = base64.StdEncoding.DecodeString(source); err != nil {
			return errors.New("is not valid base64")
		}
	} else if !o.full {
		if content, err = o.Folder.Output(o.rows, source); err != nil {
			return err
		}
		name = cmp.Or(name, path.Base(strings.ReplaceAll(source, `\`, "/")))
	}
	if !kernels.ValidFileName(name) {
		return fmt.Errorf(`has the file name %.40q: a name is not empty, has none of /\:*?"<>| and ends in no dot or space`, name)
	}
	m.value = value{kind: kernels.File, text: kernels.FileValue(name, content)}
	return nil
}
