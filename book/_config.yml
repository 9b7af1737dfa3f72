title: IRDNet, reproduced
author: the IRDNet reproduction's contributors
copyright: "2027"
only_build_toc_files: true
execute:
  execute_notebooks: "off"  # papermill has run them
parse:
  myst_enable_extensions: [colon_fence, dollarmath]
sphinx:
  extra_extensions: [sphinx-mathjax-offline]  # so that maths is typeset without a network
  recursive_update: true
  config:
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the parameters and set-up
    myst_heading_anchors: 3
    html_theme_options:
      navbar_persistent: []
      use_repository_button: false
