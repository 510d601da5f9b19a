# A site behind the snippet that its argument names. harness/sessions.py describes the pages.
require "action_controller/railtie"
require "webrick"
require_relative "note"

class Site < Rails::Application
  config.root = Dir.pwd
  config.eager_load = false
  config.cache_classes = true
  config.secret_key_base = "test"
  config.logger = Logger.new($stderr)
  config.hosts.clear
end

class ApplicationController < ActionController::Base
  def current_user = params[:user] && Struct.new(:id).new(params[:user])
end

require ARGV.fetch(0)

class NotesController < ApplicationController
  def read = render(plain: Note.located(params[:id]).to_s)

  def write
    Note.where(id: params[:id]).update_all(body: params[:body])
    raise "the page crashed" if params[:crash]

    render plain: "done"
  end
end

# Active Record's railtie does this in an application that has a database.yml.
ActiveRecord::QueryCache.install_executor_hooks(Site.executor)
Site.initialize!
Site.routes.draw do
  get "read" => "notes#read"
  get "write" => "notes#write"
end

Rack::Handler::WEBrick.run(Site, Host: "127.0.0.1", Port: 0) { |server| puts server.config[:Port] }
