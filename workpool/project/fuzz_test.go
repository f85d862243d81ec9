package project

import (
	"testing"

	"github.com/covey-mesh/covey/kernels"
)

// FuzzReadTasks holds that whatever tasks the API takes, a peer takes too.
func FuzzReadTasks(f *testing.F) {
	m := parse(f, sumFile+"a = [1, 2]\nb = 0.5")
	for _, body := range []string{`[{"a":1,"b":2.5},{"a":-3,"b":1e9}]`, "{\"a\":1}\n{\"b\":2,\"a\":7}\n", "a,b\n1,2\n3,4.5\n"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		tasks, err := m.ReadTasks(body)
		if err != nil {
			return
		}
		if sent, err := kernels.Unpack(tasks.Pack(nil)); err != nil || sent.Rows == 0 || m.CheckTasks(sent) != nil {
			t.Fatalf("a peer would refuse these %d tasks: %v", tasks.Rows, err)
		}
	})
}
