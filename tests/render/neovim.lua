--# selene: allow(undefined_variable)
-- Run by editors.rs, in a folder whose web.yaml selects `disktype: hdd` on line 14.

local function wait_for(what, holds)
  assert(vim.wait(120000, holds, 10), "Neovim never saw " .. what)
end

local function problems()
  return vim.diagnostic.get(0, { severity = { min = vim.diagnostic.severity.WARN } })
end

local function type_selector(text)
  vim.api.nvim_buf_set_lines(0, 13, 14, true, { "        " .. text })
  vim.api.nvim_win_set_cursor(0, { 14, 8 + #text })
end

vim.cmd.edit("web.yaml")
wait_for("the finding", function()
  return #problems() == 1
end)
assert(problems()[1].code == "unsatisfiable-selector" and problems()[1].lnum == 13, vim.inspect(problems()))

type_selector("disktype: ")
local at = { textDocument = vim.lsp.util.make_text_document_params(), position = { line = 13, character = 18 } }
local _, answer = next(vim.lsp.buf_request_sync(0, "textDocument/completion", at, 120000))
local item = answer.result[1]
assert(item.label == "ssd" and item.detail == "3 nodes", vim.inspect(answer))
vim.lsp.util.apply_text_edits({ item.textEdit }, vim.api.nvim_get_current_buf(), "utf-8")
wait_for("the finding go", function()
  return #problems() == 0
end)

vim.api.nvim_buf_set_lines(0, 12, 13, true, { "      nodeselector:" })
vim.api.nvim_win_set_cursor(0, { 13, 8 })
wait_for("the finding after an edit", function()
  return #problems() == 1 and problems()[1].code == "unknown-field"
end)
vim.lsp.buf.code_action({
  apply = true,
  filter = function(action)
    return vim.startswith(action.title, "Rename to")
  end,
})
wait_for("the fix", function()
  return #problems() == 0
end)
vim.cmd.write()
