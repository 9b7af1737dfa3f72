title: IRDNet, reproduced
author: the IRDNet reproduction's contributors
copyright: "2027"
only_build_toc_files: true
execute:
  execute_notebooks: "off"  # papermill has run them
parse:
  myst_enable_extensions: [colon_fence, dollarmath]
sphinx:
  config:
    # Jupyter Book's own, less sphinx_thebe (a script error), plus MathJax served from disk.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_comments
      - sphinx_external_toc
      - sphinx.ext.intersphinx
      - sphinx_design
      - sphinx_book_theme
      - sphinx-mathjax-offline
    html_context:
      default_mode: auto
    smartquotes: false  # it would rewrite dashes, quotes and dots in commands and in users' text
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the set-up
    myst_heading_anchors: 3
    html_theme_options:
      navbar_persistent: []
      use_repository_button: false
