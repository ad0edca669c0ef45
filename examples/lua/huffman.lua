-- Compresses a file with a Huffman code, and checks that it comes back whole.
-- Usage: huffman.lua [FILE]. Without a file it compresses itself.

local function count_bytes(text)
  local counts = {}
  for i = 1, #text do
    local byte = text:byte(i)
    counts[byte] = (counts[byte] or 0) + 1
  end
  return counts
end

-- Keeps the queue in order, with the lightest node last.
local function enqueue(queue, node)
  local at = #queue + 1
  while at > 1 and queue[at - 1].weight < node.weight do at = at - 1 end
  table.insert(queue, at, node)
end

local function build_tree(counts)
  -- An unused leaf gives every byte a code of at least one bit, whatever the text.
  local queue = { { byte = 256, weight = 0 } }
  for byte = 0, 255 do
    if counts[byte] then enqueue(queue, { byte = byte, weight = counts[byte] }) end
  end
  while #queue > 1 do
    local zero, one = table.remove(queue), table.remove(queue)
    enqueue(queue, { zero, one, weight = zero.weight + one.weight })
  end
  return queue[1]
end

local function assign_codes(node, prefix, codes)
  if node[1] then
    assign_codes(node[1], prefix .. "0", codes)
    assign_codes(node[2], prefix .. "1", codes)
  else
    codes[node.byte] = prefix
  end
  return codes
end

local function encode(text, codes)
  local pieces = {}
  for i = 1, #text do pieces[i] = codes[text:byte(i)] end
  local bits = table.concat(pieces) .. "0000000"
  local packed = {}
  for i = 1, #bits - 7, 8 do packed[#packed + 1] = tonumber(bits:sub(i, i + 7), 2) end
  return packed
end

local function decode_byte(packed, bit, node)
  while node[1] do
    node = node[1 + (packed[bit // 8 + 1] >> (7 - bit % 8) & 1)]
    bit = bit + 1
  end
  return node.byte, bit
end

local function decode(packed, tree, length)
  local characters, bit = {}, 0
  for i = 1, length do
    local byte
    byte, bit = decode_byte(packed, bit, tree)
    characters[i] = string.char(byte)
  end
  return table.concat(characters)
end

local file <close> = assert(io.open(arg[1] or arg[0], "rb"))
local text = assert(file:read("a"))
local tree = build_tree(count_bytes(text))
local packed = encode(text, assign_codes(tree, "", {}))
assert(decode(packed, tree, #text) == text, "the text did not come back whole")
print(("%d bytes in, %d out"):format(#text, #packed))
