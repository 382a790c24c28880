"""Join orders with products in the reducers, which works however large both tables are.

python examples/join.py examples/data/products.csv examples/data/orders.jsonl joined.tsv
"""

import sys

import minimr


def product(path, row):
    yield row["sku"], ("product", row["name"])


def order(path, row):
    yield row["sku"], ("order", (row["order"], row["quantity"]))


def join(sku, rows):
    # Values come in the order of the inputs, so the product is first and its orders need not fit in memory.
    name = None
    for table, row in rows:
        if table == "product":
            name = row
        elif name is None:
            minimr.count("orders of unknown products")
        else:
            yield sku, (name, *row)


def inputs(products, orders):
    return [minimr.Input(products, minimr.Csv(["sku", "name"]), product), minimr.Input(orders, minimr.Jsonl(), order)]


job = minimr.Job(reduce=join)

if __name__ == "__main__":
    products, orders, output = sys.argv[1:]
    print(job.run(inputs(products, orders), output).counters)
