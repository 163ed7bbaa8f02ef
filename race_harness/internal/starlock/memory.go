package starlock

import (
	"errors"
	"math"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// maxItems is how many characters and elements a script may assign or pass to
// functions between two commands.
const maxItems = 1 << 20

var errMemory = errors.New("this needs too much memory: a lock has no use for a million characters or elements")

// countItems has a script count the size of its values, for Starlark limits only
// steps, and one step can double a string. Each value that is assigned or passed
// goes through <count>. x * y becomes <times>(x, y) * 1, which counts beforehand.
func countItems(file *syntax.File) {
	through := func(builtin string, args ...syntax.Expr) syntax.Expr {
		at := syntax.Start(args[0])
		return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: builtin}, Lparen: at, Args: args, Rparen: at}
	}
	var nodes []syntax.Node // listed first, since the loop changes the tree
	syntax.Walk(file, func(n syntax.Node) bool {
		nodes = append(nodes, n)
		return true
	})
	for _, node := range nodes {
		switch n := node.(type) {
		case *syntax.AssignStmt:
			if n.Op == syntax.STAR_EQ {
				n.Op, n.RHS = syntax.EQ, through("<times>", n.LHS, n.RHS)
			}
			n.RHS = through("<count>", n.RHS)
		case *syntax.WhileStmt:
			n.Cond = through("<count>", n.Cond) // or an empty endless loop would have no line
		case *syntax.BinaryExpr:
			if n.Op == syntax.STAR {
				n.X, n.Y = through("<times>", n.X, n.Y), &syntax.Literal{Token: syntax.INT, TokenPos: n.OpPos, Value: int64(1)}
			}
		case *syntax.CallExpr:
			for i, arg := range n.Args {
				named, isBinary := arg.(*syntax.BinaryExpr)
				if _, starred := arg.(*syntax.UnaryExpr); !starred && (!isBinary || named.Op != syntax.EQ) {
					n.Args[i] = through("<count>", arg)
				}
			}
		}
	}
}

func count(t *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
	c := callOf(t)
	if c.items += float64(max(starlark.Len(args[0]), 0)); c.items > maxItems {
		return nil, errMemory
	}
	return args[0], nil
}

func times(_ *starlark.Thread, args starlark.Tuple) (starlark.Value, error) {
	x, _ := starlark.AsFloat(args[0])
	y, _ := starlark.AsFloat(args[1])
	if max(float64(starlark.Len(args[0]))*max(y, 0), float64(starlark.Len(args[1]))*max(x, 0)) > maxItems || math.IsInf(x*y, 0) {
		return nil, errMemory
	}
	return starlark.Binary(syntax.STAR, args[0], args[1])
}
