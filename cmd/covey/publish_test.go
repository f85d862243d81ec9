//go:build unix

package main

import (
	"os"
	"testing"
)

func TestPublishAFolderAndAddTasks(t *testing.T) {
	d := newDesk(t)
	d.must(os.Mkdir(d.path("study"), 0o700))
	d.write("study/covey.toml", "command = ['echo.sh']\ntable = '../cases.csv'\n")
	d.write("study/echo.sh", "#!/bin/sh\nexec cat\n")
	d.write("cases.csv", "n\n1\nl\n3\n")
	d.node("--cores 1")
	d.fails("publish study", 2, "study/covey.toml", `cases.csv: line 3: "l"`)

	d.write("cases.csv", "Cases\n\nn\n1\n2\n")
	_, errs := d.run("publish study", 0)
	d.contains(errs, `Published "echo": 2 tasks`, "Warning: ../cases.csv: the header is on line 3", "--trust "+d.info("").ID)
	d.write("more.json", `[{"n": 3}]`)
	_, errs = d.run("add echo more.json", 0)
	d.contains(errs, "now has 3 tasks")
	d.equal(d.data("results echo --wait"), "task,n,out_n,error\n0,1,1,\n1,2,2,\n2,3,3,\n")
	d.write("more.json", `{"m": 3}`)
	d.fails("add echo more.json", 2, `"m"`, "not an input")

	d.write("cases.csv", "n\n3\n4\n1\n")
	_, errs = d.run("publish study --reuse echo", 0)
	d.contains(errs, "Reused the results of 2 tasks")

	d.write("study/covey.toml", "command = ['sh', '-c', 'sed s/n/score/']\n[params]\nn = [1, 2]\n[reduce]\nmean = 'scroe'\n")
	_, errs = d.run("publish study", 0)
	d.contains(errs, `Warning: In the trial, [reduce] names "scroe"`, `did you mean "score"?`)
}
